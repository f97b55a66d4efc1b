"""The metrics and protocols that configuration may name."""

from typing import Literal

ProtocolName = Literal["wsolevaluation", "ts_cam", "cam_paper", "cam_released", "voc", "labels", "cues"]

HEADINGS = {
    "top1_cls": "Top-1 Cls",
    "top5_cls": "Top-5 Cls",
    "top1_loc": "Top-1 Loc",
    "top5_loc": "Top-5 Loc",
    "gt_known_loc": "GT-known",
    "any_class_loc": "Best class's box",
    "max_box_acc": "MaxBoxAcc",
    "max_box_acc_v2": "MaxBoxAccV2",
    "pxap": "PxAP",
    "corloc": "CorLoc",
    "miou": "mIoU",
    "miou_no_crf": "mIoU, no CRF",
    "cls_ap": "Classification AP",
    "det_ap": "Detection AP",
    "cue_precision": "Cue precision",
    "cue_recall": "Cue recall",
    "cue_f1": "Cue F1",
    "background_precision": "Background precision",
    "found": "Accuracy with it",
    "rejected": "Accuracy without it",
    "balanced": "Mean of both",
    "auroc": "AUROC",
    "in_box": "Attention in the box",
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
