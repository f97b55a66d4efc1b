# Su et al., "Re-Attention Transformer for Weakly Supervised Object Localization", BMVC 2022, and its baselines.
# At the paper scale these follow the released code. It cuts the rate at the start of an epoch, so "at 30" is 29 here.

# Gao et al., "TS-CAM", ICCV 2021.
ts_cam:
  method: ts_cam
  dataset: cub
  backbone: deit_small_patch16_224.fb_in1k
  train:
    epochs: 60
    batch: 128
    optimizer: adamw
    lr: 0.00005
    weight_decay: 0.05
    schedule: step
    drops: [29, 59]
  when:
    ilsvrc:
      train: {epochs: 20, batch: 256, lr: 0.0005, drops: [9, 11, 19]}
      resources: {gpus: 4}
    # Only the last four blocks train, which halves the cost.
    small: &light
      backbone: deit_small_patch16_224.fb_in1k
      options: {zero_head: true}
      train: &short
        epochs: 2
        batch: 16
        lr: 0.0001
        lr_factors:
          head: 5
          backbone: 0
          backbone.net.blocks.8: 1
          backbone.net.blocks.9: 1
          backbone.net.blocks.10: 1
          backbone.net.blocks.11: 1
          backbone.net.norm: 1
        schedule: cosine
        drops: null
      resources: {gpus: 1}
    demo:
      <<: *light
      backbone: deit_tiny_patch16_224.fb_in1k
      size: 160
      train: {<<: *short, epochs: 3, lr: 0.0002, augment: {resize: 176}}

# On TRT's backbone.
ts_cam_base:
  extends: ts_cam
  backbone: deit_base_patch16_224.fb_in1k
  resources: {gpus: 4, images_per_pass: 64}

ts_cam_384:
  extends: ts_cam_base
  <<: &large
    backbone: deit_base_patch16_384.fb_in1k
    size: 384
    train: {augment: {resize: 448}}
    resources: {images_per_pass: 32}

# TS-CAM's network is also CAM on a transformer: its class map, without the attention. They share a run.
cam_vit:
  extends: ts_cam_base
  maps: {map: cam}

# The released code has no ILSVRC recipe for this baseline, so it takes TS-CAM's.
attention:
  extends: ts_cam_base
  method: attention
  train: {epochs: 40, drops: [19, 39]}
  when:
    ilsvrc: {options: {pretrained_head: true}}
    small: &linear_head
      options: {pretrained_head: false}
      train: {lr_factors: {head: 30}}
    demo: *linear_head

trt_phase_1:
  extends: attention
  method: trt
  train: {epochs: 30, drops: [14, 29]}
  when:
    ilsvrc:
      options: {u: 0.95, label_smoothing: 0.1}
      train:
        epochs: 12
        batch: 512
        drops: [1, 3, 5, 7, 9, 11]
        drop_factor: 0.4
        augment: {least_area: 0.8, rand_augment: {layers: 2, magnitude: 9}, erase: 0.25}
    # Chosen on held-out images.
    small: &quick_scorer
      options: {u: 0.4}
      train: {lr_factors: {scorer.score: 5}}
    demo: *quick_scorer

trt:
  extends: trt_phase_1
  options: {phase: 2}
  start_from:
    recipe: trt_phase_1
    inherit:
      - dataset
      - backbone
      - weights
      - size
      - options.selection
      - options.u
      - options.k
      - options.tau
      - train.optimizer
      - train.weight_decay
      - train.augment
      - resources
  train: {epochs: 20, drops: [9, 19]}
  when:
    ilsvrc: {options: {label_smoothing: 0}}
    small: &cam_branch
      train: {epochs: 3, lr_factors: {cam.head: 10}}
    demo: *cam_branch

trt_384:
  extends: trt
  <<: *large
  options: {u: 0.65}
  start_from: {set: {train: {drop_factor: 0.2}}}

# TRT as the paper describes it, where that differs from the code.
trt_as_written:
  extends: trt
  options: {u: 0.65, cam_branch: conv}
  train: {epochs: 15, optimizer: adam, weight_decay: 0.0005}
  when:
    ilsvrc: {train: {epochs: 10}}

# For comparing ways to select tokens. They act on phase 1's map alone.
trt_selection:
  extends: trt_phase_1
  when:
    small: {backbone: deit_tiny_patch16_224.fb_in1k}
