# The tables of PAL (Luo et al., 2021). PAE is its erasing, AMCL its two-headed loss, and SPL its curriculum.

pal_1:
  title: "PAL, Table 1: 20 classes of ILSVRC"
  described_in: [pal]
  note: The paper lists no classes, and none of its absolute numbers is known to us. Its equations are reconstructed.
  scales: [demo, paper]
  datasets: [ilsvrc_20]
  metrics: [top1_cls_err, top5_cls_err, top1_loc_err, top5_loc_err, gt_known_loc_err]
  rows:
    - {recipe: centre}
    - {recipe: cam}
    - {recipe: c_mwp}
    - {recipe: has}
    - {recipe: acol}
    - {recipe: adl}
    - {recipe: pal_first_phase, variant: PAE, set: {options: {absence: none, ordering: none}, train: {lr_factors: {absent: null}}}}
    - {recipe: pal_first_phase, variant: PAE + AMCL, set: {options: {ordering: none}}}
    - {recipe: pal_first_phase, variant: PAE + AMCL + SPL}
  claims:
    - {says: PAL beats ADL, metric: top1_loc_err, better: pal/PAE + AMCL + SPL, worse: adl}
    - {says: PAL beats ACoL, metric: top1_loc_err, better: pal/PAE + AMCL + SPL, worse: acol}

pal_2:
  title: "PAL, Table 2: CorLoc on VOC2007"
  described_in: [pal]
  note: >-
    The equations are reconstructed. CAM and the PAL rows take the same steps on VOC. Each class is given, and its
    largest box counts. Difficult objects are kept. n counts pairs of an image and a class. SPL orders the training
    images by their boxes, which on trainval are the boxes that score it.
  headline: true
  datasets: [voc07]
  metrics: [corloc, cls_ap, det_ap]
  scoring: [&test {per_class: true, devkit: 2007}, {<<: *test, split: trainval}]
  rows:
    - {recipe: centre}
    - {recipe: pal_plain, method: cam}
    - {recipe: pal_erasing, variant: PAE}
    - {recipe: pal_erasing, variant: "PAE, twice the loss", set: {options: {loss_weight: 2}}, scales: [paper]}
    - {recipe: pal_both_heads, variant: PAE + AMCL}
    - {recipe: pal_ordered, variant: PAE + AMCL + SPL}
    - {recipe: pal, variant: "PAE + AMCL + SPL, no boxes", scales: [small, paper]}
    - {recipe: pal_ordered, variant: "PAE + AMCL + SPL, reversed", set: {options: {ordering: boxes_reversed}}, scales: [paper]}
    - {recipe: pal_ordered, variant: "PAE + AMCL + SPL, at random", set: {options: {ordering: random}}, scales: [paper]}
    - {recipe: pal_after_ilsvrc, variant: "PAE + AMCL + SPL, after ILSVRC", scales: [demo, paper]}
    - {recipe: weakloc, scoring: [*test]}
  claims:
    - {says: CAM beats the centre baseline, metric: corloc, better: cam, worse: centre}
    - {says: PAL beats the centre baseline, metric: corloc, better: pal/PAE + AMCL + SPL, worse: centre}
    - {says: PAE helps, metric: corloc, better: pal/PAE, worse: cam}
    - {says: AMCL helps, metric: corloc, better: pal/PAE + AMCL, worse: pal/PAE}
    - {says: SPL helps, metric: corloc, better: pal/PAE + AMCL + SPL, worse: pal/PAE + AMCL}
  figures:
    pal_boxes: {kind: maps, rows: [cam, pal/PAE + AMCL + SPL, weakloc]}
  submissions:
    - &boxes {task: detection, dataset: voc07, split: test, year: 2007, server_split: test}
    - {<<: *boxes, split: val, server_split: val}
    - &classes {<<: *boxes, task: classification}
    - {<<: *classes, split: val, server_split: val}
  when:
    demo: {scoring: [*test], submissions: [*boxes]}
    paper:
      datasets: [voc07_trainval]
      submissions: [{<<: *boxes, dataset: voc07_trainval}, {<<: *classes, dataset: voc07_trainval}]
