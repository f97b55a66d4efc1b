duts:
  title: DUTS-TR
  reader: duts
  parts:
    train:
      folder: DUTS-TR
      archive: {name: DUTS-TR.zip, urls: ["http://saliencydetection.net/duts/download/DUTS-TR.zip"]}
  counts: {train: 10553}
  when:
    demo:
      title: Generated birds, as DUTS
      generate: {train: 96}
      counts: null

# GAIN's two private sets, rebuilt. docs/methods/gain.md says how to use your own photos instead.
boats:
  title: Biased boats, rebuilt from VOC2012
  reader: boats
  parts:
    source: {dataset: voc12}
  splits: {test: biased}
  when:
    small:
      title: Biased boats, rebuilt from VOC2007
      parts: {source: {dataset: voc07_seg}}
    demo:
      title: Biased boats, rebuilt from generated scenes
      options: {dry: [aeroplane, bicycle, bus], least_side: 40}

camera:
  title: Industrial camera, rebuilt by drawing
  reader: camera
  splits: {held_out: val, test: test_2}
  when:
    demo:
      options: {train: 100, test: 25}
