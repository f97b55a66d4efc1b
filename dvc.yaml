# A stage for each scale and table: dvc repro small@leaderboard. docs/dvc.md explains the rest.
#
# Snakemake owns the DAG and knows what is current, so a stage always asks it. Tables share runs, which therefore
# belong to no stage: `weakloc track` gives each dataset, run, map file and table a .dvc file of its own.

params:
  - config/config.yaml
  - config/datasets
  - config/recipes
  - config/tables

stages:
  choose_a_table:
    desc: Comes first, so that a bare `dvc repro` does not start weeks of training.
    cmd: echo 'Name a table (dvc repro small@leaderboard) or a scale (dvc repro small).' && exit 1
    always_changed: true
  demo:
    foreach: &every_table
      - leaderboard
      - segmentation
      - cam_1
      - cam_2
      - cam_3
      - cam_4
      - cam_5
      - cam_patterns
      - gain_1
      - gain_2
      - gain_3
      - gain_4
      - gain_cues
      - gain_camera
      - pal_1
      - pal_2
      - trt_1
      - trt_2
      - trt_3
      - trt_ablation
      - inps_accuracy
      - inps_localization
      - inps_ablation
    do:
      cmd:
        - snakemake demo_${item}
        - weakloc track
      always_changed: true
      metrics:
        - results/demo/metrics/${item}.json: {cache: false, persist: true}
      plots:
        - results/demo/curves/${item}.csv: {cache: false, persist: true, x: threshold, y: box_accuracy}
  small:
    foreach:
      - leaderboard
      - segmentation
      - cam_4
      - gain_1
      - gain_2
      - gain_3
      - gain_4
      - gain_cues
      - gain_camera
      - pal_2
      - trt_1
      - trt_2
      - trt_ablation
      - inps_accuracy
      - inps_localization
      - inps_ablation
    do:
      cmd:
        - snakemake small_${item}
        - weakloc track
      always_changed: true
      metrics:
        - results/small/metrics/${item}.json: {cache: false, persist: true}
      plots:
        - results/small/curves/${item}.csv: {cache: false, persist: true, x: threshold, y: box_accuracy}
  paper:
    foreach: *every_table
    do:
      cmd:
        - snakemake paper_${item}
        - weakloc track
      always_changed: true
      metrics:
        - results/paper/metrics/${item}.json: {cache: false, persist: true}
      plots:
        - results/paper/curves/${item}.csv: {cache: false, persist: true, x: threshold, y: box_accuracy}
