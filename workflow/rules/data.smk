# From archives to packed datasets. What needs the network stays on the login node.

DOWNLOADED = "data/archives/downloaded/{identity}/{name}"
GENERATED = "data/archives/generated/{name}.tgz"
PACK = "data/{scale}/{name}/id-{identity}"
WEIGHTS = "data/weights/{name}.safetensors"


rule download:
    """Fetch and verify an archive."""
    input:
        inputs_of(DOWNLOADED),
    output:
        DOWNLOADED,
    log:
        "logs/download/{name}-{identity}.log",
    localrule: True
    run:
        run_job(output, log, threads)


rule generate:
    """Draw demo data in a real dataset's layout."""
    input:
        inputs_of(GENERATED),
    output:
        GENERATED,
    log:
        "logs/generate/{name}.log",
    localrule: True
    run:
        run_job(output, log, threads)


rule pack:
    """Check a dataset and pack it into a few files."""
    input:
        inputs_of(PACK),
    output:
        PACK,
    log:
        "logs/pack/{scale}/{name}-{identity}.log",
    threads: threads_at_scale
    resources:
        **resources_of(PACK),
    run:
        run_job(output, log, threads)


rule fetch_weights:
    """Fetch a backbone's pretrained weights."""
    input:
        inputs_of(WEIGHTS),
    output:
        WEIGHTS,
    log:
        "logs/fetch_weights/{name}.log",
    localrule: True
    run:
        run_job(output, log, threads)
