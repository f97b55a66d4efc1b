# The tables and figures of TRT (Su et al., BMVC 2022). Its ablations are figures there; trt_ablation has their numbers.

trt_1:
  title: "TRT, Table 1: localization on CUB"
  described_in: [trt]
  note: >-
    The published TRT numbers are from the epoch that did best on the test set; ours are from the last.
    Rows marked `despiked` add a test-time step that is in neither paper.
    Quoted rows of other methods follow their own protocols.
  headline: true
  datasets: [cub]
  metrics: &localization [top1_loc, top5_loc, gt_known_loc, top1_cls]
  scoring: [&held_out {protocol: ts_cam}, {protocol: ts_cam, threshold: 0.1}]
  rows:
    - &centre {recipe: centre, scoring: [*held_out]}
    - &cam {recipe: cam_vit, method: cam}
    - &attention {recipe: attention}
    - &ts_cam_small {recipe: ts_cam, scales: [paper]}
    - &ts_cam {recipe: ts_cam_base}
    - &trt {recipe: trt}
    - {recipe: trt_as_written, variant: as written, scales: [paper]}
    - recipe: ts_cam_384
      scales: [paper]
      scoring: &large [{protocol: ts_cam, frame: 384}, {protocol: ts_cam, frame: 384, threshold: 0.1}]
    - {recipe: trt_384, scales: [paper], scoring: *large}
    - &despiked
      recipe: ts_cam_base
      variant: despiked
      set: {maps: {despike: true}}
      scales: [small, paper]
      scoring: [*held_out]
    - {<<: *despiked, recipe: trt}
    - {recipe: sat, scales: [small, paper], scoring: [*held_out]}
  claims: &claims
    - {says: TRT beats TS-CAM, metric: gt_known_loc, better: trt/, worse: ts_cam/}
    - {says: TRT beats plain attention, metric: gt_known_loc, better: trt/, worse: attention/}
    - {says: TS-CAM beats CAM on a transformer, metric: gt_known_loc, better: ts_cam/, worse: cam/}
  figures:
    trt_figure_1:
      kind: maps
      rows: &compared [cam/, attention/, ts_cam/, trt/]
      options: {images: 2, seed: 1, columns: methods, boxes: false}
    trt_figure_3_cub: &figure_3 {kind: maps, rows: *compared, options: {images: 3, columns: methods}}
    trt_thresholds: {kind: thresholds}

trt_2:
  title: "TRT, Table 2: MaxBoxAccV2 on CUB"
  described_in: [trt]
  note: >-
    The published TRT numbers use the one threshold 0.1. Ours take the best threshold for each IoU level, as the metric
    is defined, which can only be equal or higher. Rows marked `despiked` add a test-time step that is in neither paper.
  datasets: [cub]
  metrics: [max_box_acc, max_box_acc_v2]
  scoring: [*held_out, {protocol: wsolevaluation}]
  rows:
    - {recipe: centre}
    - *cam
    - *attention
    - *ts_cam_small
    - *ts_cam
    - *trt
    - {recipe: trt_384, scales: [paper], scoring: [{protocol: ts_cam, frame: 384}, {protocol: wsolevaluation}]}
    - {<<: *despiked, scoring: null}
    - {<<: *despiked, scoring: null, recipe: trt}
    - {recipe: sat, scales: [small, paper]}
  claims:
    - {says: TRT beats TS-CAM, metric: max_box_acc_v2, better: trt/, worse: ts_cam/}

trt_3:
  title: "TRT, Table 3: localization on ILSVRC"
  described_in: [trt]
  note: >-
    The published TRT numbers are from the epoch that did best on the validation set; ours are from the last.
    Their MaxBoxAccV2 uses the one threshold 0.12. Quoted rows of other methods follow their own protocols.
  scales: [demo, paper]
  datasets: [ilsvrc]
  metrics: [top1_loc, top5_loc, gt_known_loc, top1_cls, max_box_acc_v2]
  scoring: [*held_out, {protocol: ts_cam, threshold: 0.12}]
  rows: [*centre, *cam, *attention, *ts_cam_small, *ts_cam, *trt, {recipe: sat, scoring: [*held_out]}]
  claims: *claims
  figures:
    trt_figure_3_ilsvrc: *figure_3

trt_ablation:
  title: "TRT, Figures 4 and 5: ablations on CUB"
  described_in: [trt]
  note: >-
    The rows that vary the selection are each trained with their rule, and show phase 1's map.
    The others are maps of one model. The paper gives no values.
  datasets: [cub]
  metrics: [top1_loc, gt_known_loc, max_box_acc, max_box_acc_v2, top1_cls]
  scoring: [*held_out]
  rows:
    - *centre
    - {recipe: trt, variant: with re-attention}
    - {recipe: trt, variant: without re-attention, set: {maps: {re_attention: false}}}
    - {recipe: trt, variant: token map alone, set: {maps: {map: attention}}}
    - recipe: trt
      variant: token map without re-attention
      set: {maps: {map: attention, re_attention: false}}
    - {recipe: trt, variant: class map alone, set: {maps: {map: cam}}}
    - {recipe: trt_selection, variant: "top-k, k = 65", set: {options: {selection: top_k}}}
    - {recipe: trt_selection, variant: "fixed, tau = 0.5", set: {options: {selection: fixed, tau: 0.5}}, scales: [paper]}
    - {recipe: trt_selection, variant: "fixed, tau = 1", set: {options: {selection: fixed}}}
    - {recipe: trt_selection, variant: "fixed, tau = 2", set: {options: {selection: fixed, tau: 2}}, scales: [paper]}
    - {recipe: trt_selection, variant: "adaptive, u = 0.4", set: {options: {u: 0.4}}}
    - {recipe: trt_selection, variant: "adaptive, u = 0.5", set: {options: {u: 0.5}}, scales: [paper]}
    - {recipe: trt_selection, variant: "adaptive, u = 0.6", set: {options: {u: 0.6}}}
    - {recipe: trt_selection, variant: "adaptive, u = 0.65", set: {options: {u: 0.65}}, scales: [paper]}
    - {recipe: trt_selection, variant: "adaptive, u = 0.7", set: {options: {u: 0.7}}, scales: [paper]}
    - {recipe: trt_selection, variant: "adaptive, u = 0.8", set: {options: {u: 0.8}}}
    - {recipe: trt_selection, variant: "adaptive, u = 0.95", set: {options: {u: 0.95}}, scales: [paper]}
  claims:
    - {says: Re-attention helps, metric: gt_known_loc, better: trt/with re-attention, worse: trt/without re-attention}
    - {says: The CAM branch helps, metric: gt_known_loc, better: trt/with re-attention, worse: trt/token map alone}
    - says: Adaptive selection beats top-k
      metric: gt_known_loc
      better: trt/adaptive, u = 0.6
      worse: trt/top-k, k = 65
    - says: Adaptive selection beats a fixed threshold
      metric: gt_known_loc
      better: trt/adaptive, u = 0.6
      worse: trt/fixed, tau = 1
  figures:
    trt_figure_4a:
      kind: comparison
      rows: ["trt/top-k, k = 65", "trt/fixed, tau = 1", "trt/adaptive, u = 0.6"]
      options: &compared_on {metrics: [top1_loc, gt_known_loc]}
    trt_figure_4b:
      kind: comparison
      rows: ["trt/adaptive, u = 0.4", "trt/adaptive, u = 0.6", "trt/adaptive, u = 0.8"]
      options: {<<: *compared_on, sweep: "u, the share of attention selected"}
    trt_figure_5a:
      kind: comparison
      rows:
        - trt/with re-attention
        - trt/without re-attention
        - trt/token map alone
        - trt/token map without re-attention
        - trt/class map alone
      options: *compared_on
    trt_figure_5b:
      kind: maps
      rows: [trt/without re-attention, trt/with re-attention]
  when:
    paper:
      figures:
        trt_figure_4a:
          rows:
            - trt/top-k, k = 65
            - trt/fixed, tau = 0.5
            - trt/fixed, tau = 1
            - trt/fixed, tau = 2
            - trt/adaptive, u = 0.6
        trt_figure_4b:
          rows:
            - trt/adaptive, u = 0.4
            - trt/adaptive, u = 0.5
            - trt/adaptive, u = 0.6
            - trt/adaptive, u = 0.65
            - trt/adaptive, u = 0.7
            - trt/adaptive, u = 0.8
            - trt/adaptive, u = 0.95
