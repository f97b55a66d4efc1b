# The tables and figures of GAIN (Li et al., CVPR 2018). A row's method is the one that gave SEC its foreground cues.

gain_1:
  title: "GAIN, Table 1: segmentation"
  described_in: [gain]
  note: >-
    Masks are predicted without the images' labels, from one view at one size. The paper's GAIN rows take their
    background from a saliency network and its SEC row from gradients, so both are shown with each.
  datasets: [voc12]
  metrics: [miou]
  scoring: [{protocol: voc}]
  rows:
    - &sec {recipe: sec}
    - &sec_saliency {recipe: sec_saliency, variant: saliency, scales: [demo, paper]}
    - &gain {recipe: sec_gain, method: gain}
    - &gain_saliency {recipe: sec_gain_saliency, method: gain, variant: saliency, scales: [demo, paper]}
    - &few {recipe: sec_gain_ext, method: gain_ext, variant: few masks, set: {cues: {foreground: {recipe: gain_ext_few}}}}
    - &all {recipe: sec_gain_ext, method: gain_ext, variant: all masks}
  claims:
    - {says: GAIN's cues segment better than CAM's, metric: miou, better: gain/, worse: sec/}
    - {says: A few masks improve on GAIN, metric: miou, better: gain_ext/few masks, worse: gain/, scales: [small]}
    - says: A few masks improve on GAIN
      metric: miou
      better: gain_ext/few masks
      worse: gain/saliency
      scales: [demo, paper]
  figures:
    gain_figure_4: {kind: masks, rows: [sec/, gain/, gain_ext/few masks]}
  submissions:
    - &val {dataset: voc12, split: seg_val, server_split: val}
    - &test {dataset: voc12, images: voc12_test, split: seg_test, server_split: test}
  when:
    small:
      datasets: &small [voc07_seg]
      submissions: [&small_val {dataset: voc07_seg, split: seg_val, year: 2007, server_split: val}]

gain_2:
  title: "GAIN, Table 2: segmentation without a CRF at test time"
  described_in: [gain]
  datasets: [voc12]
  metrics: [miou_no_crf, miou]
  scoring: [{protocol: voc}]
  rows: [*sec, {<<: *gain, scales: [small]}, *gain_saliency, *all]
  submissions: [{<<: *val, crf: false}, {<<: *test, crf: false}]
  when:
    small:
      datasets: *small
      submissions: [{<<: *small_val, crf: false}]

gain_3:
  title: "GAIN, Table 3: segmentation by the number of masks"
  described_in: [gain]
  datasets: [voc12]
  metrics: [miou]
  scoring: [{protocol: voc}]
  rows:
    - *few
    - &more {<<: *few, variant: more masks, set: {cues: {foreground: {recipe: gain_ext_more}}}}
    - &many {<<: *few, variant: many masks, set: {cues: {foreground: {recipe: gain_ext_many}}}, scales: [paper]}
    - *all
  claims:
    - {says: More masks segment better, metric: miou, better: gain_ext/all masks, worse: gain_ext/few masks}
  when:
    small: {datasets: *small}

gain_cues:
  title: The cues that SEC learns from, and their classifiers
  described_in: [gain]
  note: >-
    Cues are made as in training, given each image's labels, but of images that no model was trained on.
    Precision, recall and F1 are means over the classes.
  headline: true
  datasets: [voc12]
  metrics: [cue_precision, cue_recall, cue_f1, background_precision, cls_ap]
  scoring: [{protocol: cues}]
  rows:
    - {<<: *sec, scales: [paper]}
    - {recipe: sec, method: grad_cam, set: {cues: {foreground: {recipe: gain_baseline}}}}
    - *gain
    - {<<: *gain_saliency, scales: [paper]}
    - *few
    - {<<: *more, scales: [small, paper]}
    - *many
    - {<<: *all, scales: [small, paper]}
  claims:
    - {says: GAIN gives better cues than Grad-CAM, metric: cue_f1, better: gain/, worse: grad_cam}
    - {says: GAIN_ext gives better cues than GAIN, metric: cue_f1, better: gain_ext/few masks, worse: gain/}
  figures:
    gain_figure_5: {kind: decisions, rows: [grad_cam, gain/, gain_ext/few masks]}
  # Main val is no test of these classifiers, since train_aug holds much of it.
  submissions: [{<<: *test, task: classification, split: test}]
  when:
    small:
      datasets: *small
      scoring: [{protocol: cues, devkit: 2007}]
      submissions: []

gain_4:
  title: "GAIN, Table 4: boats out of context"
  described_in: [gain]
  note: >-
    The paper's photos are private, so these are rebuilt, and only the order of the methods compares with its table.
    In `biased`, boats are pasted on dry scenes and their context is shown alone. In `controls`, boats are pasted on
    their context and other objects on dry scenes. The answer is yes where the sigmoid passes 0.5.
  datasets: [voc12]
  metrics: [found, rejected, balanced, auroc]
  scoring:
    - {protocol: labels, of_class: boat, images: boats}
    - {protocol: labels, of_class: boat, images: boats, split: controls}
    - {protocol: labels, of_class: boat}
  rows:
    - &baseline {recipe: gain_baseline}
    - {recipe: gain}
    - {recipe: gain_ext_few, variant: few masks}
    - {recipe: gain_ext_more, variant: more masks}
    - {recipe: gain_ext_all, variant: all masks}
  claims:
    - {says: GAIN resists the bias better than Grad-CAM, metric: balanced, better: gain, worse: grad_cam}
    - {says: Masks help against the bias, metric: balanced, better: gain_ext/all masks, worse: gain}
  figures:
    gain_figure_1:
      kind: decisions
      rows: [grad_cam, gain, gain_ext/all masks]
      split: seg_val
      options: {of_class: boat, only_with_it: true, images: 3}
    gain_figure_6: {kind: decisions, split: biased, options: {of_class: boat}}
  when:
    small: {datasets: *small}

gain_camera:
  title: "GAIN: the industrial camera"
  described_in: [gain]
  note: >-
    The paper's photos are private, so these are drawn, and only the order of the methods compares with its result.
    In test_1 the background and the tilt go with the class, as in training. In test_2 they do not.
  datasets: [camera]
  metrics: [top1_cls, in_box]
  scoring: [{protocol: labels, split: test_2}, {protocol: labels, split: test_1}]
  rows: [*baseline, {recipe: gain}, {recipe: gain_ext_boxes}]
  claims:
    - {says: A few boxes undo the shortcut, metric: top1_cls, better: gain_ext, worse: grad_cam}
  figures:
    gain_figure_7: {kind: decisions, rows: [grad_cam, gain_ext], options: {boxes: true}}
