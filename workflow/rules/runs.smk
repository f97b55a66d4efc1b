# From a packed dataset to per-image scores.

CHECKPOINT = "results/{scale}/runs/{method}/{name}/model.safetensors"
MAPS = "results/{scale}/maps/{method}/{name}.safetensors"
CUES = "results/{scale}/cues/{method}/{name}.safetensors"
MASKS = "results/{scale}/masks/{method}/{name}.safetensors"
SCORES = "results/{scale}/scores/{method}/{name}.safetensors"


ruleorder: train > assemble


rule train:
    """Train a run, or carry on with an interrupted one."""
    input:
        inputs_of(CHECKPOINT),
    output:
        CHECKPOINT,
    log:
        "logs/train/{scale}/{method}/{name}.log",
    wildcard_constraints:
        name=r"[^/]+-s\d+-[0-9a-f]+",
    retries: 0
    threads: threads_at_scale
    resources:
        **resources_of(CHECKPOINT),
    run:
        run_job(output, log, threads)


rule assemble:
    """Save a model that needs no training. Its name has no seed."""
    input:
        inputs_of(CHECKPOINT),
    output:
        CHECKPOINT,
    log:
        "logs/assemble/{scale}/{method}/{name}.log",
    localrule: True
    run:
        run_job(output, log, threads)


rule extract_maps:
    """Store a run's score maps and class scores on a split."""
    input:
        inputs_of(MAPS),
    output:
        MAPS,
    log:
        "logs/extract_maps/{scale}/{method}/{name}.log",
    threads: threads_at_scale
    resources:
        **resources_of(MAPS),
    run:
        run_job(output, log, threads)


rule make_cues:
    """Turn stored maps and saliency into sparse labels for a segmenter."""
    input:
        inputs_of(CUES),
    output:
        CUES,
    log:
        "logs/make_cues/{scale}/{method}/{name}.log",
    localrule: True
    run:
        run_job(output, log, threads)


rule make_masks:
    """Turn stored segments into full-size masks, with and without the CRF."""
    input:
        inputs_of(MASKS),
    output:
        MASKS,
    log:
        "logs/make_masks/{scale}/{method}/{name}.log",
    threads: threads_at_scale
    resources:
        **resources_of(MASKS),
    run:
        run_job(output, log, threads)


rule score:
    """Score stored maps, cues or masks under a protocol."""
    input:
        inputs_of(SCORES),
    output:
        SCORES,
    log:
        "logs/score/{scale}/{method}/{name}.log",
    localrule: True
    threads: threads_at_scale
    run:
        run_job(output, log, threads)
