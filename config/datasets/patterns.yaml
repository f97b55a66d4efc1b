# The CAM paper's crops and its pattern discovery. Put the data at these paths, or change them.

cub_box_crops:
  title: CUB-200-2011, cut to the true boxes
  reader: crops
  parts:
    source: {dataset: cub}
  when:
    small: {title: "CUB-200-2011, 20-class subset, cut to the true boxes"}
    demo: {title: "Generated birds, cut to the true boxes"}

cub_cam_crops:
  extends: cub_box_crops
  title: CUB-200-2011, cut to CAM's boxes
  parts:
    train: {dataset: cub, recipe: probe, role: train}
    test: {dataset: cub, recipe: probe, role: test}
  when:
    small: {title: "CUB-200-2011, 20-class subset, cut to CAM's boxes"}
    demo: {title: "Generated birds, cut to CAM's boxes"}

sun_objects:
  title: SUN scenes with outlined objects
  reader: labelme
  parts:
    scenes: {path: patterns/sun} # Images/ and Annotations/
  when:
    demo:
      title: Generated scenes, as SUN with outlined objects
      generate: {images: 24}

concepts:
  title: Concepts from COCO's captions
  reader: captions
  options:
    phrases: [reflection in the mirror, out of a window]
  parts:
    coco: {path: patterns/coco} # annotations/captions_train2014.json, train2014/, and likewise val2014
  when:
    demo:
      title: Generated scenes, as COCO with captions
      options: {phrases: [red headed bird, blue headed bird]}
      generate: {images: 48}

street_text:
  title: Street View Text against outdoor scenes
  reader: contrast
  parts:
    text: {path: patterns/svt1/img}
    outdoor: {path: patterns/outdoor}
  when:
    demo:
      title: Generated signs, as Street View Text
      generate: {images: 24}

vqa:
  title: VQA, open-ended
  reader: vqa
  parts:
    vqa: {path: patterns/vqa} # the questions and annotations of train2014 and val2014, and those two folders of photos
  when:
    demo:
      title: Generated birds, as VQA
      generate: {images: 36}
