"""Masks, grids and the DETR family, decoded one obvious step after another."""

import numpy as np


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits.astype(float)))


def softmax(logits):
    powers = np.exp(logits.astype(float))
    return powers / powers.sum(axis=-1, keepdims=True)


def grid(input_shape, strides=(8, 16, 32)):
    """The column, row and stride of each cell."""
    height, width = input_shape
    return np.array(
        [(x, y, s) for s in strides for y in range(height // s) for x in range(width // s)]
    )


def to_image(points, transform):
    """(..., 2) points, from the input to the image. Only the transform's shapes are used."""
    gain = np.divide(transform.image_shape, transform.content_shape)[::-1]
    return (points - np.array(transform.offset[::-1])) * gain


def mask_logits(coefficients, prototypes, box, transform):
    """For each pixel of the image, the bilinear logit, or -inf if its centre is outside the box."""
    logits = np.tensordot(coefficients.astype(float), prototypes.astype(float), 1)
    centres = [np.arange(side) + 0.5 for side in transform.image_shape]
    for axis, centre in enumerate(centres):
        cells = logits.shape[axis]
        in_input = centre * transform.content_shape[axis] / len(centre) + transform.offset[axis]
        places = in_input * cells / transform.input_shape[axis] - 0.5
        weights = np.array([np.interp(places, np.arange(cells), one) for one in np.eye(cells)])
        logits = weights.T @ logits if axis == 0 else logits @ weights
    y, x = centres
    inside = np.outer((box[1] < y) & (y < box[3]), (box[0] < x) & (x < box[2]))
    return np.where(inside, logits, -np.inf)
