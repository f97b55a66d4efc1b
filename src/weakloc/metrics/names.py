"""The metrics and protocols that configuration may name."""

from typing import Literal

ProtocolName = Literal["wsolevaluation", "ts_cam", "voc"]

HEADINGS = {
    "top1_cls": "Top-1 Cls",
    "top5_cls": "Top-5 Cls",
    "top1_loc": "Top-1 Loc",
    "top5_loc": "Top-5 Loc",
    "gt_known_loc": "GT-known",
    "max_box_acc": "MaxBoxAcc",
    "max_box_acc_v2": "MaxBoxAccV2",
    "pxap": "PxAP",
    "corloc": "CorLoc",
    "miou": "mIoU",
    "miou_no_crf": "mIoU, no CRF",
    "miss_class": "Wrong class",
    "miss_several": "Several instances",
    "miss_part": "Part only",
    "miss_too_large": "Too large",
    "miss_other": "Other miss",
}
# Appended to a metric, this asks for 100 minus it.
ERROR = "_err"
PER_CLASS = "/"  # between a metric and the name of a class
METRICS = [*HEADINGS, *(name + ERROR for name in HEADINGS if name.endswith(("_cls", "_loc")))]
