# The paper's own tables could not be read. These follow the experiments that it is known to hold.

inps_accuracy:
  title: Fine-grained accuracy under each augmentation
  described_in: [inps]
  note: >-
    One run gives a method's rows: the high-level head alone, or with the mid-level head's logits added.
    Published numbers are SnapMix's, whose recipe the paper scale follows. None is from the InPS paper.
  datasets: [cub, cars, aircraft]
  metrics: [top1_cls, top5_cls]
  rows:
    - &plain {recipe: inps_448, method: cam, set: {options: &unmixed {probability: 0, partners: any}}}
    - &pairs {recipe: inps_448, method: cam, variant: "pairs, no swap", set: {options: {probability: 0}}}
    - &mixup {recipe: inps_448, set: {method: mixup}}
    - &cutout {recipe: inps_448, set: {method: cutout}}
    - &cutmix {recipe: inps_448, set: {method: cutmix}}
    - {recipe: inps_448}
    - {<<: *plain, variant: with mid-level head, set: {options: *unmixed, maps: &both {heads: both}}}
    - {recipe: inps_448, variant: with mid-level head, set: {method: mixup, maps: *both}}
    - {recipe: inps_448, variant: with mid-level head, set: {method: cutout, maps: *both}}
    - {recipe: inps_448, variant: with mid-level head, set: {method: cutmix, maps: *both}}
    - {recipe: inps_448, variant: with mid-level head, set: {maps: *both}}
    - {<<: *plain, variant: mid-level head alone, set: {options: *unmixed, maps: &mid {heads: mid}}}
    - {recipe: inps_448, variant: mid-level head alone, set: {maps: *mid}}
  claims:
    - {says: InPS classifies better than plain training, metric: top1_cls, better: inps/, worse: cam/}
    - {says: InPS classifies better than Mixup, metric: top1_cls, better: inps/, worse: mixup/}
    - {says: InPS classifies better than CutMix, metric: top1_cls, better: inps/, worse: cutmix/}
    - {says: The mid-level head adds accuracy, metric: top1_cls, better: inps/with mid-level head, worse: inps/}
  when:
    small: {datasets: [cub]}

inps_localization:
  title: Localization under each augmentation
  described_in: [inps]
  note: >-
    Maps are the high-level head's. Published numbers are CutMix's, from its own recipe and protocol.
    None is from the InPS paper.
  headline: true
  datasets: [cub]
  metrics: [top1_cls, top1_loc, gt_known_loc, max_box_acc, max_box_acc_v2]
  rows:
    - {recipe: centre}
    - {<<: *plain, recipe: inps_224}
    - {<<: *pairs, recipe: inps_224, scales: [small, paper]}
    - {<<: *mixup, recipe: inps_224}
    - {<<: *cutout, recipe: inps_224}
    - {<<: *cutmix, recipe: inps_224}
    - {recipe: inps_224}
  scoring:
    - {}
    - {threshold: 0.15}
  claims:
    - {says: InPS localizes better than plain training, metric: top1_loc, better: inps, worse: cam/}
    - {says: InPS localizes better than Mixup, metric: top1_loc, better: inps, worse: mixup}
    - {says: InPS localizes better than CutMix, metric: top1_loc, better: inps, worse: cutmix}
  figures:
    inps_mixed: {kind: mixed, rows: [mixup, cutout, cutmix, inps], reads_checkpoints: true}
    inps_maps: {kind: maps, rows: [cam/, mixup, cutout, cutmix, inps]}
    inps_thresholds: {kind: thresholds, options: {metrics: [top1_loc, gt_known_loc]}}

inps_ablation:
  title: What InPS's result depends on
  described_in: [inps]
  note: Each row changes what it names. InPS has same-class partners, attended boxes, Beta(1, 1) and probability 0.5.
  datasets: [cub]
  metrics: [top1_cls, top1_loc, gt_known_loc, max_box_acc_v2]
  rows:
    - {recipe: centre}
    - *plain
    - *pairs
    - {recipe: inps_448}
    - {recipe: inps_448, variant: random boxes, set: {options: {boxes: random}}}
    - {recipe: inps_448, variant: any class, set: {options: {partners: any}}}
    - {recipe: inps_448, variant: "any class, random boxes", set: {options: {partners: any, boxes: random}}}
    - {recipe: inps_448, variant: "Beta(2, 5)", set: {options: {alpha: 2, beta: 5}}}
    - {recipe: inps_448, variant: "Beta(5, 2)", set: {options: {alpha: 5, beta: 2}}}
    - {recipe: inps_448, variant: "Beta(0.5, 0.5)", scales: [paper], set: {options: {alpha: 0.5, beta: 0.5}}}
    - {recipe: inps_448, variant: "Beta(5, 5)", scales: [paper], set: {options: {alpha: 5, beta: 5}}}
    - {recipe: inps_448, variant: probability 1, scales: [paper], set: {options: {probability: 1}}}
    - {recipe: inps_448, variant: largest region, scales: [paper], set: {options: {boxes: largest}}}
    - recipe: inps_448
      variant: high-level maps only
      scales: [paper]
      set: {options: {mid_head: false}, train: {lr_factors: {mid: null}}}
  claims:
    - {says: The swap adds to the pair sampler, metric: top1_cls, better: inps/, worse: "cam/pairs, no swap"}
    - {says: Attended boxes beat random ones, metric: top1_cls, better: inps/, worse: inps/random boxes}
    - {says: Partners of the same class beat those of any class, metric: top1_cls, better: inps/, worse: inps/any class}
  figures:
    inps_variants: {kind: comparison, rows: [cam, inps], options: {metrics: [top1_cls, top1_loc, max_box_acc_v2]}}
