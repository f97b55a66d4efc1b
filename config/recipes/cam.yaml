# Zhou et al., "Learning Deep Features for Discriminative Localization", CVPR 2016.

centre:
  method: centre
  dataset: cub

# At the paper scale this follows Choe et al.'s evaluation (CVPR 2020), whose tuned rates are not in its code.
cam:
  method: cam
  dataset: cub
  backbone: resnet50.tv_in1k
  options: {stride: 16}
  train:
    epochs: 50
    lr: 0.0002
    lr_factors: {head: 10, backbone.net.layer4: 10}
    nesterov: true
    weight_decay: 0.0001
    decay_all: true
    schedule: step
    drops: [15, 30, 45]
  when:
    ilsvrc: &ten_epochs
      train: {epochs: 10, drops: [3, 6, 9]}
      resources: {gpus: 2}
    openimages: *ten_epochs
    small: &light
      backbone: resnet18.a1_in1k
      options: {stride: 32}
      train: &short
        epochs: 5
        lr: 0.002
        lr_factors: {backbone.net.layer4: null}
        schedule: cosine
        drops: null
    demo:
      <<: *light
      size: 160
      train:
        <<: *short
        batch: 16
        lr: 0.005
        augment: {resize: 176}
