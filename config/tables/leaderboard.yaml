leaderboard:
  title: All methods under one protocol
  headline: true
  datasets: [cub]
  metrics: [top1_cls, top5_cls, top1_loc, top5_loc, gt_known_loc, max_box_acc, max_box_acc_v2, pxap]
  rows:
    - {recipe: centre}
    - {recipe: cam}
  figures:
    leaderboard_maps: {kind: maps}
    leaderboard_thresholds: {kind: thresholds}
