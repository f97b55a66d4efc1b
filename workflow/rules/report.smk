# From scores to tables and figures.

TABLE = "results/{scale}/tables/{name}/id-{identity}"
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
