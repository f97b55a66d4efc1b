# Li et al., "Tell Me Where to Look", CVPR 2018, on Kolesnikov and Lampert, "Seed, Expand and Constrain", ECCV 2016.

# Classification alone comes first, since an untrained head would erase noise. With it, all train for 35 epochs.
gain_start:
  method: grad_cam
  dataset: voc12
  backbone: vgg16.tv_in1k
  options: {dense: true, dropout: 0.5, bias: true}
  train:
    epochs: 5
    batch: 1
    lr: 0.00001
    lr_factors: {head: 10}
    weight_decay: 0.0005
    schedule: constant
    augment: {resize: 224}
  when:
    camera:
      train: {augment: {flip: false}}
    small: &light
      backbone: resnet18.tv_in1k
      options: {dense: false, dropout: 0}
      train: &short
        epochs: 2
        batch: 16
        optimizer: adamw
        lr: 0.0002
        lr_factors: &late {backbone.net.conv1: 0, backbone.net.bn1: 0, backbone.net.layer1: 0, backbone.net.layer2: 0}
        schedule: cosine
      maps: {size: 320}
      when:
        camera: {size: 128, options: {stride: 16}, train: {epochs: 1, augment: {resize: 128}}, maps: {size: null}}
    demo:
      <<: *light
      when: {}
      size: 128
      options: {dense: false, dropout: 0, stride: 16}
      train: {<<: *short, epochs: 3, lr: 0.0005, augment: {resize: 128}}
      maps: {size: null}

gain_baseline:
  extends: gain_start
  start_from: {recipe: gain_start, inherit: [dataset, backbone, weights, size]}
  train: {epochs: 30}
  when:
    small: &further
      train: {epochs: 1, lr: 0.0001}
      when: {camera: {train: {epochs: 4, lr: 0.0005}}}
    demo: *further

gain:
  extends: gain_baseline
  method: gain
  when:
    small: &through_the_mask {options: {alpha: 0.1, frozen: true}}
    demo: *through_the_mask

gain_ext:
  extends: gain
  method: gain_ext
  when:
    small: &steadier {options: {per_step: 4, weight: 1}}
    demo: *steadier

gain_ext_boxes:
  extends: gain_ext
  dataset: camera
  options: {annotation: boxes, annotated: 40, mirror: false}
  when:
    small: &stronger {options: {per_step: 8, weight: 10}}
    demo: *stronger

# Nested subsets of Segmentation train.
gain_ext_all:
  extends: gain_ext
  options: {among: seg_train, annotated: 1464}
  when: {small: {options: {annotated: 209}}, demo: {options: {annotated: 36}}}

gain_ext_few:
  extends: gain_ext_all
  options: {annotated: 200}
  when: {small: {options: {annotated: 50}}, demo: {options: {annotated: 9}}}

gain_ext_more:
  extends: gain_ext_all
  options: {annotated: 400}
  when: {small: {options: {annotated: 100}}, demo: {options: {annotated: 18}}}

gain_ext_many: {extends: gain_ext_all, options: {annotated: 900}}

# SEC's own network for foreground cues.
sec_cam:
  method: cam
  dataset: voc12
  backbone: vgg16.tv_in1k
  size: 321
  options: {stride: 8, neck: 1024, neck_layers: 2, dropout: 0.5}
  train: &schedule
    epochs: 11.3
    batch: 15
    lr: 0.001
    lr_factors: {head: 10}
    weight_decay: 0.0005
    schedule: step
    drops: [2.83, 5.67, 8.5]
    augment: {resize: 321, flip: false}

sec_classifier:
  extends: sec_cam
  method: grad_cam
  options: {stride: null, neck: null, neck_layers: null, dense: true}

sec_gradients:
  method: backprop
  dataset: voc12
  backbone: resnet18.tv_in1k
  options: {bias: true}
  start_from: {recipe: gain_start}
  resources: {map_passes: 4}
  maps: {layer: layer2, all_classes: true, blur: 0}
  when:
    paper:
      backbone: vgg16.tv_in1k
      size: 321
      options: {dense: true, bias: false}
      start_from: {recipe: sec_classifier}
      maps: {layer: features.17} # conv4_1
    demo: {size: 128, options: {stride: 16}}

saliency:
  method: saliency
  dataset: duts
  backbone: resnet50.tv_in1k
  size: 320
  train: {epochs: 10, batch: 16, optimizer: adamw, lr: 0.0001, lr_factors: {head: 10}, augment: {resize: 352}}
  when:
    small: &coarse {backbone: resnet18.tv_in1k, options: {stride: 16}}
    demo:
      <<: *coarse
      size: 128
      train: {epochs: 3, lr: 0.001, lr_factors: *late, augment: {resize: 144}}

# Below the paper scale the foreground is the baseline's Grad-CAM, which on a pooled head gives CAM's cues.
sec:
  method: sec
  dataset: voc12
  backbone: vgg16.tv_in1k
  size: 321
  cues:
    foreground: {recipe: sec_cam}
    background: {recipe: sec_gradients}
  train: *schedule
  when:
    small: &segmenter
      backbone: resnet18.tv_in1k
      size: 224
      options: {stride: 16}
      start_from: {recipe: gain_start, skip: [head]}
      cues: {foreground: {recipe: gain_baseline}, cells: 28, threshold: 0.45, least_salient: 0.35}
      train: {<<: *short, augment: {resize: 224, flip: true}}
    demo:
      <<: *segmenter
      size: 128
      cues: {foreground: {recipe: gain_baseline}, cells: 16, threshold: 0.45, least_salient: 0.35}
      train: {<<: *short, epochs: 3, lr: 0.0005, augment: {resize: 128, flip: true}}

sec_saliency:
  extends: sec
  cues: &salient
    background: {recipe: saliency, inherit: []}
    below: 0.06

sec_gain:
  extends: sec
  when:
    demo: &from_gain {cues: {foreground: {recipe: gain}}}
    small: *from_gain
    paper: *from_gain

sec_gain_saliency: {extends: sec_gain, cues: *salient}

# As in the paper, the background comes from saliency. The subsets have no data to learn that from.
sec_gain_ext:
  extends: sec
  when:
    demo: &from_gain_ext
      cues: {<<: *salient, foreground: {recipe: gain_ext_all}}
    small: {cues: {foreground: {recipe: gain_ext_all}}}
    paper: *from_gain_ext
