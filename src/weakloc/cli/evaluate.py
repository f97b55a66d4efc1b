"""`weakloc evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer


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
    if as_json or curves:
        print(json.dumps(result))
        return
    for name, (low, high) in result["intervals"].items():
        print(f"{name:<16}{result[name]:6.2f}   95% interval {low:.1f} to {high:.1f}")
    print(f"{result['n']} images, {protocol} protocol.", end=" ")
    print(f"Constant maps: {result['constant_maps']}. Non-finite maps: {result['non_finite_maps']}.")
    if "best_threshold" in result:
        print(f"MaxBoxAcc and V2 take the best threshold on these images (MaxBoxAcc: {result['best_threshold']}).")
