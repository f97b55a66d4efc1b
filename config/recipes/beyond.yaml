# Our own recipe: docs/methods/weakloc.md.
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
    demo:
      size: 168
      train: {augment: {resize: 168}}
