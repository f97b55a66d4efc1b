# All methods side by side, under one protocol for boxes and one for masks.

leaderboard:
  title: All methods under one protocol
  headline: true
  gallery: true
  described_in: [sat, trilite]
  datasets: [cub]
  metrics: [top1_cls, top5_cls, top1_loc, top5_loc, gt_known_loc, max_box_acc, max_box_acc_v2, pxap]
  rows:
    - {recipe: centre}
    - {recipe: cam}
    - {recipe: grad_cam, scales: &real [small, paper]}
    - {recipe: backprop, scales: *real}
    - {recipe: c_mwp}
    - {recipe: has}
    - {recipe: acol}
    - {recipe: adl}
    - {recipe: pal}
    - {recipe: mixup}
    - {recipe: cutout}
    - {recipe: cutmix}
    - {recipe: inps}
    - {recipe: cam_vit, method: cam}
    - {recipe: attention}
    - {recipe: ts_cam_base}
    - {recipe: trt}
    - {recipe: sat}
    - {recipe: trilite}
    - {recipe: weakloc}
  claims:
    - {says: CAM localizes better than the centre baseline, metric: max_box_acc, better: cam, worse: centre}
    - {says: TRT beats TS-CAM, metric: max_box_acc, better: trt, worse: ts_cam}
    - {says: Our recipe beats TRT, metric: max_box_acc, better: weakloc, worse: trt}
    - {says: Our recipe beats TriLite on the same backbone, metric: max_box_acc, better: weakloc, worse: trilite}
  figures:
    leaderboard_maps: {kind: maps, rows: &shown [cam, acol, inps, ts_cam, trt, trilite, weakloc]}
    leaderboard_thresholds: {kind: thresholds, rows: *shown}
  when:
    paper: {datasets: [cub, ilsvrc, openimages]}

segmentation:
  title: All segmenters under one protocol
  note: Masks are predicted without the images' labels, from one view at one size.
  datasets: [voc12]
  metrics: [miou, miou_no_crf]
  scoring: [{protocol: voc}]
  rows:
    - {recipe: sec}
    - {recipe: sec_gain, method: gain}
    - {recipe: sec_gain_ext, method: gain_ext}
    - {recipe: weakloc}
  claims:
    - {says: Our recipe beats GAIN_ext, metric: miou, better: weakloc, worse: gain_ext}
  figures:
    segmentation_masks: {kind: masks}
  submissions:
    - {dataset: voc12, split: seg_val, year: 2012, server_split: val}
    - {dataset: voc12, images: voc12_test, split: seg_test, year: 2012, server_split: test}
  when:
    small:
      datasets: [voc07_seg]
      submissions: [{dataset: voc07_seg, split: seg_val, year: 2007, server_split: val}]
