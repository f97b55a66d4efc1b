# From scores to tables, figures and the report.

TABLE = "results/{scale}/tables/{name}/id-{identity}"
SUBMISSION = "results/{scale}/submissions/{name}"
GALLERY = "results/{scale}/report/{name}/id-{identity}"
REPORT = "results/{scale}/report/id-{identity}"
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
    run:
        run_job(output, log, threads)


rule figure:
    """Draw a figure as PNG and PDF."""
    input:
        inputs_of(FIGURE),
    output:
        FIGURE,
    log:
        "logs/figure/{scale}/{name}-{identity}.log",
    localrule: True
    run:
        run_job(output, log, threads)


rule submission:
    """Write masks, class scores or boxes as a file for an evaluation server."""
    input:
        inputs_of(SUBMISSION),
    output:
        SUBMISSION,
    log:
        "logs/submission/{scale}/{name}.log",
    localrule: True
    run:
        run_job(output, log, threads)


rule gallery:
    """Write a page on which a table's rows can be compared image by image."""
    input:
        inputs_of(GALLERY),
    output:
        GALLERY,
    log:
        "logs/gallery/{scale}/{name}-{identity}.log",
    localrule: True
    run:
        run_job(output, log, threads)


rule report_page:
    """Write the page of a scale, from the tables that are current."""
    input:
        inputs_of(REPORT),
    output:
        REPORT,
    log:
        "logs/report_page/{scale}-{identity}.log",
    localrule: True
    run:
        run_job(output, log, threads)
