# The tables and figures of CAM (Zhou et al., CVPR 2016).

cam_1:
  title: "CAM, Table 1: classification error on ILSVRC"
  described_in: [cam]
  note: Ten views are averaged, as in the released code.
  scales: &large [demo, paper]
  datasets: [ilsvrc]
  metrics: [top1_cls_err, top5_cls_err]
  scoring: [&released {protocol: cam_released}]
  rows:
    - &vgg_gap {recipe: vgg_gap, variant: GAP}
    - &googlenet_gap {recipe: googlenet_gap, variant: GAP}
    - &alexnet_star_gap {recipe: alexnet_star_gap, variant: "GAP, two layers"}
    - &alexnet_gap {recipe: alexnet_gap, variant: GAP}
    - &googlenet {recipe: googlenet, variant: unchanged}
    - &vgg {recipe: vgg, variant: unchanged}
    - &alexnet {recipe: alexnet, variant: unchanged, scales: [paper]}
    - {<<: *alexnet, scales: [demo], scoring: [{protocol: cam_paper}]} # ten views of its dense layers take minutes
    - &nin {recipe: nin, variant: unchanged}
    - &gmp {recipe: googlenet_gmp, variant: GMP}

cam_2:
  title: "CAM, Table 2: localization error on ILSVRC"
  described_in: [cam]
  note: >-
    cam_released is the released code's rule, with ten views and its tight box. cam_paper is the text's: one view, and
    20% of the maximum. Images on the 2014 devkit's blacklist are left out.
  scales: *large
  datasets: [ilsvrc]
  metrics: [top1_loc_err, top5_loc_err, gt_known_loc_err]
  scoring: [&released_2014 {<<: *released, split: val_2014}, &paper_2014 {protocol: cam_paper, split: val_2014}]
  rows:
    - {recipe: centre, scoring: [*paper_2014]}
    - *googlenet_gap
    - *vgg_gap
    - *googlenet
    - *alexnet_star_gap
    - *alexnet_gap
    - *nin
    - &backprop {recipe: googlenet_backprop, variant: unchanged}
    - *vgg
    - *alexnet
    - {<<: *alexnet, scales: [demo], scoring: [*paper_2014]}
    - *gmp
  claims:
    - {says: GAP localizes better than GMP, metric: top1_loc_err, better: cam/GAP, worse: cam/GMP}
    - {says: CAM localizes better than backprop, metric: top1_loc_err, better: cam/GAP, worse: backprop}
  figures:
    cam_figure_4: {kind: best_classes, rows: [cam/GAP]}
    cam_figure_5: {kind: maps, rows: [cam, backprop], options: {columns: methods, images: 4, boxes: false}}
    cam_figure_6: {kind: maps, rows: [cam/GAP, backprop]}
    cam_figure_13: {kind: units, rows: ["cam/GAP, two layers"], reads_checkpoints: true}

cam_3:
  title: "CAM, Table 3: top-5 localization error on ILSVRC's test set"
  described_in: [cam]
  note: The heuristic gives the two best classes a loose and a tight box each, and the third a loose one.
  scales: *large
  datasets: [ilsvrc]
  metrics: [top5_loc_err]
  scoring: [{<<: *released_2014, tight_and_loose: true}, *released_2014]
  rows: [*googlenet_gap]
  submissions:
    - {task: localization, dataset: ilsvrc, split: val, server_split: val}
    - {task: localization, dataset: ilsvrc, images: ilsvrc_test, split: test, server_split: test}

cam_4:
  title: "CAM, Table 4: birds, classified by an SVM on frozen features"
  described_in: [cam]
  note: >-
    Training and test images are both cut, and the features are extracted again. CAM's box is that of the predicted
    class. Below the paper scale a stock ResNet stands in for GoogLeNet-GAP.
  headline: true
  datasets: [cub]
  metrics: [top1_cls, top1_loc, any_class_loc, gt_known_loc]
  scoring: [{protocol: labels}]
  rows:
    - {recipe: centre, scoring: &paper_rule [{protocol: cam_paper}]}
    - {recipe: probe, method: cam, variant: whole image, scoring: *paper_rule}
    - {recipe: probe, method: cam, variant: CAM crop, datasets: [cub_cam_crops]}
    - {recipe: probe, method: cam, variant: true box, datasets: [cub_box_crops], set: {supervision: labels + boxes}}
  claims:
    - {says: Cutting to CAM's box helps, metric: top1_cls, better: cam/CAM crop, worse: cam/whole image, across: true}
    - {says: Cutting to the true box helps more, metric: top1_cls, better: cam/true box, worse: cam/CAM crop, across: true}
  figures:
    cam_figure_7: {kind: maps, rows: [cam/whole image]}

cam_5:
  title: "CAM, Table 5: SVMs on frozen features"
  described_in: [cam]
  note: SUN Attribute has several labels an image, so it has no accuracy. The paper's measure for it is not stated.
  scales: *large
  datasets: [sun397, indoor67, scene15, sun_attribute, caltech101, caltech256, action40, event8]
  metrics: [top1_cls, cls_ap]
  scoring: [{protocol: labels}]
  rows:
    - {recipe: probe_fc7, method: cam, variant: fc7, scales: [paper]}
    - {recipe: probe_fc7, method: cam, variant: fc7, scales: [demo], datasets: [event8]}
    - {recipe: probe_average_pool, method: cam, variant: average pool}
    - {recipe: probe, method: cam, variant: GAP}
  figures:
    cam_figure_8: {kind: decisions, rows: [cam/GAP]}

cam_patterns:
  title: "CAM: pattern discovery"
  described_in: [cam]
  note: >-
    The paper shows only pictures. These scores are on images that the classifier did not see. A VQA answer is right
    if it is the most common one, which is stricter than VQA's own measure.
  scales: *large
  datasets: [sun_objects]
  metrics: [top1_cls, cls_ap]
  scoring: [{protocol: labels}]
  rows:
    - {recipe: probe, method: cam, variant: scenes}
    - {recipe: probe, method: cam, variant: concepts, datasets: [concepts]}
    - {recipe: probe, method: cam, variant: text, datasets: [street_text]}
    - {recipe: probe_with_words, method: cam, variant: answers, datasets: [vqa]}
  figures:
    cam_figure_9: {kind: objects, rows: [cam/scenes]}
    cam_figure_10: {kind: decisions, rows: [cam/concepts]}
    cam_figure_11: {kind: decisions, rows: [cam/text], options: {of_class: text, only_with_it: true}}
    cam_figure_12: {kind: decisions, rows: [cam/answers], options: {predicted: true}}
