# From a packed dataset to per-image scores.

CHECKPOINT = "results/{scale}/runs/{method}/{name}/model.safetensors"
MAPS = "results/{scale}/maps/{method}/{name}.safetensors"
SCORES = "results/{scale}/scores/{method}/{name}.safetensors"


rule train:
    """Train a run, or carry on with an interrupted one."""
    input:
        inputs_of(CHECKPOINT),
    output:
        CHECKPOINT,
    log:
        "logs/train/{scale}/{method}/{name}.log",
    threads: workflow.cores
    params:
        job=command,
    shell:
        STEP


rule extract_maps:
    """Store a run's score maps and class scores on a split."""
    input:
        inputs_of(MAPS),
    output:
        MAPS,
    log:
        "logs/extract_maps/{scale}/{method}/{name}.log",
    threads: workflow.cores
    params:
        job=command,
    shell:
        STEP


rule score:
    """Score stored maps under a protocol."""
    input:
        inputs_of(SCORES),
    output:
        SCORES,
    log:
        "logs/score/{scale}/{method}/{name}.log",
    threads: workflow.cores
    params:
        job=command,
    shell:
        STEP
