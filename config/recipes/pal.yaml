# Luo et al., "Progressive Adversarial Learning for Weakly Supervised Object Localization", 2021, and the erasing
# baselines. All train as `cam` does, so that the tables compare the methods alone.

has: {extends: cam, method: has}
adl: {extends: cam, method: adl}

acol:
  extends: cam
  method: acol
  resources: {map_passes: 5}
  train:
    lr_factors: {neck: 10, neck_b: 10, head_b: 10}
  when:
    small: &linear {options: {neck: 0}} # five epochs are too few for new convolutions
    demo: *linear

# The paper states no recipe. This one is for several labels an image, with the loss averaged over the classes.
pal_plain:
  method: pal
  dataset: voc07
  backbone: resnet50.tv_in1k
  options: {stages: [], absence: none}
  train:
    epochs: 30
    lr: 0.02
    lr_factors: {head: 10}
    weight_decay: 0.000005
    schedule: step
    drops: [20]
  when:
    small: &light
      backbone: resnet18.tv_in1k
      train: &short
        epochs: 3
        batch: 16
        optimizer: adamw
        lr: 0.0002
        lr_factors: {backbone.net.conv1: 0, backbone.net.bn1: 0, backbone.net.layer1: 0, backbone.net.layer2: 0}
        schedule: cosine
      when: {voc07: {maps: {size: 320}}}
    demo:
      <<: *light
      when: {}
      options: {stride: 16}
      size: 128
      train: {<<: *short, lr: 0.0005, augment: {resize: 144}}

pal_erasing:
  extends: pal_plain
  options: {stages: [1, 2, 3, 4]}

pal_both_heads:
  extends: pal_erasing
  options: {absence: independent}
  train: {lr_factors: {absent: 10}}

pal_ordered:
  extends: pal_both_heads
  options: {ordering: boxes, stage_epochs: 10}
  when:
    small: &thirds {options: {stage_epochs: 1}}
    demo: *thirds

# The ILSVRC phase. People are in many of its photos without a label.
pal_first_phase:
  extends: pal_ordered
  dataset: ilsvrc_20
  when:
    paper:
      options: {unlabelled: [person], stage_epochs: 3}
      train: {epochs: 9, drops: [6]}

pal_after_ilsvrc:
  extends: pal_ordered
  start_from: {recipe: pal_first_phase, inherit: [options.ordering]}

# With no box anywhere.
pal:
  extends: pal_ordered
  options: {ordering: labels}
  when:
    # The loss is a mean over the classes, and its weight keeps each class's rate what it is on VOC's 20.
    cub: {when: {paper: {options: {loss_weight: 10}}}}
    ilsvrc: {when: {paper: {options: {loss_weight: 50, stage_epochs: 3}, train: &shorter {epochs: 9, drops: [6]}}}}
    openimages: {when: {paper: {options: {loss_weight: 5, stage_epochs: 3}, train: *shorter}}}
