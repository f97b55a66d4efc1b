# Zhang, Huang and Liu, "Intra-class Part Swapping for Fine-Grained Image Classification", WACV 2021, and its baselines.

# These four train as `cam` does, so that the leaderboard compares the augmentations alone.
inps:
  extends: cam
  method: inps
  options: {mid_head: true}
  train:
    lr_factors: {mid: 10}
  resources: {images_per_pass: 32}

mixup: {extends: inps, method: mixup}
cutmix: {extends: inps, method: cutmix}
cutout: {extends: inps, method: cutout}

# The InPS tables. The paper's own recipe is not known to us: this is that of SnapMix (Huang et al., AAAI 2021), which
# shares an author. Below the paper scale both are `inps`, so all tables share their runs.
inps_224:
  extends: inps
  when:
    paper:
      backbone: resnet50.tv_in1k
      size: 224
      options: {stride: 16, mid_norm: false}
      train:
        epochs: 200
        batch: 16
        lr: 0.001
        lr_factors: {head: 10, mid: 10, backbone.net.layer4: null}
        nesterov: true
        weight_decay: 0.0001
        decay_all: true
        schedule: step
        drops: [80, 150, 180]
        augment: {resize: 256}
      resources: {gpus: 1, images_per_pass: 16}

inps_448:
  extends: inps_224
  when:
    paper:
      size: 448
      options: {stride: 32}
      train:
        augment: {resize: 512}
      maps: {size: 512, crop: 0.875}
