# From scores to tables and figures.

TABLE = "results/{scale}/tables/{name}/id-{identity}"
SUBMISSION = "results/{scale}/submissions/{name}.tgz"
FIGURE = "results/{scale}/figures/.stamps/{name}/id-{identity}"


rule table:
    """Write a table as CSV, Markdown and LaTeX."""
    input:
        inputs_of(TABLE),
    output:
        TABLE,
    log:
        "logs/table/{scale}/{name}-{identity}.log",
    localrule: True
    params:
        job=command,
    shell:
        STEP


rule figure:
    """Draw a figure as PNG and PDF."""
    input:
        inputs_of(FIGURE),
    output:
        FIGURE,
    log:
        "logs/figure/{scale}/{name}-{identity}.log",
    localrule: True
    params:
        job=command,
    shell:
        STEP


rule submission:
    """Write masks as an archive for the VOC server."""
    input:
        inputs_of(SUBMISSION),
    output:
        SUBMISSION,
    log:
        "logs/submission/{scale}/{name}.log",
    localrule: True
    params:
        job=command,
    shell:
        STEP
