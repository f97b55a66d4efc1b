"""People's own photos and labels, as they save them: class folders, a CSV, VOC XML or COCO JSON."""
