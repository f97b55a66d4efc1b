# The names that users type: demo, small, all, <scale>_<table>, <scale>_figures and so on.

for target in PLAN.targets:

    rule:
        name:
            target
        input:
            outputs_of(target),
        localrule: True
