"""Grad-CAM (Selvaraju et al., ICCV 2017).

With f the last convolutional features and w_k the spatial mean of the logit's gradient in f_k, the map is
ReLU(sum_k w_k f_k). On a pooled linear head it is the rectified CAM over the number of cells: no backward pass.
"""

from torch import Tensor

from weakloc.methods import classifier
from weakloc.methods.base import Prediction
from weakloc.plan.schema import MapSettings


class Options(classifier.Options):
    pass


class Network(classifier.Classifier):
    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        features = self.features(images)
        return Prediction(self.classify(features), lambda classes: self.weighted_maps(features, classes).relu())
