# What all rules share. The plan, in weakloc.plan, knows each job's inputs and settings.

import sys

from weakloc.errors import exit_on_error
from weakloc.plan.targets import Plan

with exit_on_error():
    PLAN = Plan(config)

STEP = "exec {params.job:q} {log:q}"


wildcard_constraints:
    scale="demo|small|paper",
    identity="[0-9a-f]+",


def inputs_of(pattern):
    """Names say what produced a file, so modification times play no part: hence `ancient`."""

    def inputs(wildcards):
        with exit_on_error():
            return [ancient(path) for path in PLAN.inputs(pattern.format(**wildcards))]

    return inputs


def outputs_of(target):
    def outputs(wildcards):
        with exit_on_error():
            return PLAN.outputs(target)

    return outputs


def command(wildcards, output):
    return [sys.executable, "-m", "weakloc.step", PLAN.description(output[0])]
