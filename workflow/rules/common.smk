# What all rules share. The plan, in weakloc.plan, knows each job's inputs and settings.

import os
import shlex
import sys

from weakloc.cluster.requests import KEYS, Requests
from weakloc.cluster.site import Site
from weakloc.errors import exit_on_error
from weakloc.plan.targets import Plan
from weakloc.warm import WarmStarter

with exit_on_error():
    PLAN = Plan(config)
    REQUESTS = Requests(PLAN, Site.read())

if workflow.remote_exec:
    os.environ["WEAKLOC_REQUEUE"] = "1"  # this Slurm job is ours to requeue, unlike an allocation of the user's

STARTER = WarmStarter()


wildcard_constraints:
    scale="demo|small|paper",
    identity="[0-9a-f]+",


def inputs_of(pattern):
    """Names say what produced a file, so modification times play no part: hence `ancient`."""

    def inputs(wildcards):
        with exit_on_error():
            return [ancient(path) for path in PLAN.inputs(pattern.format(**wildcards))]

    return inputs


def resources_of(pattern):
    """What a rule's jobs ask of Slurm. On one machine, nothing."""

    def resource(key):
        def value(wildcards):
            if workflow.local_exec:
                return 0 if key in ("mem_mb", "runtime") else None  # these two must be numbers
            with exit_on_error():
                return REQUESTS.of(PLAN.job(pattern.format(**wildcards)))[key]

        return value

    return {key: resource(key) for key in KEYS}


def threads_at_scale(wildcards):
    """A demo job spends much of its time starting up on one core, so two run at once."""
    return max(1, workflow.cores // 2) if wildcards.scale == "demo" else workflow.cores


def outputs_of(target):
    def outputs(wildcards):
        with exit_on_error():
            if workflow.is_main_process and (advice := PLAN.left_out(target)):
                logger.warning(advice)
            return PLAN.outputs(target)

    return outputs


def run_job(output, log, threads):
    with exit_on_error():
        job = PLAN.job(output[0])
    command = [sys.executable, "-m", "weakloc.step", job.description(), log[0]]
    if workflow.output_settings.printshellcmds:
        logger.info(shlex.join(command))
    if not (workflow.local_exec and STARTER.suits(job)):
        shell("exec {command:q}")
    elif status := STARTER.run(job, log[0], threads):
        raise WorkflowError(f"The job ended with status {status}. To repeat it: {shlex.join(command)}")
