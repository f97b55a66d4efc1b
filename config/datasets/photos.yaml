# Your own photos: see docs/own-photos.md. Copy the entry to have several such datasets.
photos:
  title: My photos
  reader: photos
  parts:
    photos: {path: photos}  # class folders, a CSV of labels, or a VOC or COCO dataset
  options: {test_share: 0.25}  # unless they come with a test or val split
