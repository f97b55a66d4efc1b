"""`weakloc evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from weakloc.metrics.names import HEADINGS


def evaluate(
    maps: Annotated[Path, typer.Argument(help="A folder with a.npy or a.jpg.npy for each a.jpg, or one .npz file.")],
    metadata: Annotated[Path, typer.Argument(help="The folder with image_ids.txt and localization.txt.")],
    masks: Annotated[Path | None, typer.Option(help="The masks' folder, unless it is beside METADATA.")] = None,
    protocol: Annotated[str, typer.Option(help="wsolevaluation or ts_cam.")] = "wsolevaluation",
    normalize: Annotated[bool, typer.Option("--normalize", help="Scale raw maps to [0, 1] after resizing.")] = False,
    threshold: Annotated[float | None, typer.Option(help="Also give GT-known localization at this threshold.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    curves: Annotated[bool, typer.Option("--curves", help="Print JSON, with the count at every threshold.")] = False,
) -> None:
    """Score anyone's maps in wsolevaluation's layout. Needs no model."""
    from weakloc.metrics import external

    result = external.evaluate(maps, metadata, masks=masks, protocol=protocol, normalize=normalize, threshold=threshold)
    if not curves:
        result.pop("curves", None)
    print(json.dumps(result) if as_json or curves else _as_text(result))


def _as_text(result: dict[str, Any]) -> str:
    thresholds = {"gt_known_loc": f"at threshold {result['threshold']}"}
    if "best_threshold" in result:
        by_level = ", ".join(str(level["threshold"]) for level in result["v2_by_iou"].values())
        thresholds["max_box_acc"] = f"at the best threshold for these images, {result['best_threshold']}"
        thresholds["max_box_acc_v2"] = f"at the best for each IoU level, {by_level}"
    lines = [
        f"{HEADINGS[name]:<12}{result[name]:7.2f}  ({low:.1f} to {high:.1f})  {thresholds.get(name, '')}".rstrip()
        for name, (low, high) in result["intervals"].items()
    ]
    lines.append(
        f"In percent, with 95% intervals. Protocol: {result['protocol']}. Images: {result['n']}. "
        f"Constant maps: {result['constant_maps']}. Non-finite maps: {result['non_finite_maps']}."
    )
    if result["unscaled_maps"]:
        lines.append(
            f"Maps that do not span 0 to 1: {result['unscaled_maps']}. They were scored as they are; "
            "--normalize scales each as the protocol does."
        )
    return "\n".join(lines)
