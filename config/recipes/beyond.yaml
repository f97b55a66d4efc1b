# Our own recipe: docs/methods/weakloc.md. `weakloc fit` uses it at the small scale.
weakloc:
  method: weakloc
  dataset: cub
  backbone: vit_small_patch14_dinov2.lvd142m
  size: 336
  train:
    epochs: 8
    batch: 16
    optimizer: adamw
    lr: 0.002
    weight_decay: 0.05
    augment: {resize: 336}
  when:
    ilsvrc:
      when:
        paper: # too many images to store their features, so each epoch runs the backbone
          train: {epochs: 3, batch: 256}
    voc07_seg: &masks
      maps: {size: 448, sharpness: 12} # SEC's CRF overrules all but very sure probabilities
    voc12: *masks
    voc12_test: *masks
    demo:
      size: 168
      train: {augment: {resize: 168}}
      maps: {size: null}

# Sabaghi and Oramas, "TriLite", CVPR 2026: docs/methods/trilite.md.
trilite:
  method: trilite
  dataset: cub
  backbone: vit_small_patch14_dinov2.lvd142m
  train:
    epochs: 200
    batch: 128
    optimizer: adamw
    lr: 0.00005
    lr_factors: {classifier: 10}
    weight_decay: 0.01
    decay_all: true
    schedule: constant
  maps: {size: 448}
  when:
    ilsvrc: &large
      when:
        paper:
          options: {alpha: 500, dropout: 0.25}
          train: {epochs: 100, batch: 256, lr: 0.000005, lr_factors: {classifier: 50}}
    openimages: *large
    small:
      options: {views: 1}
      train: {epochs: 20, batch: 32, lr: 0.0005}
      maps: {size: 336}
    demo:
      size: 168
      options: {views: 1, view_resize: 182}
      train: {epochs: 12, batch: 16, lr: 0.001, augment: {resize: 182}}
      maps: {size: null}
