"""Fitted regressors as ONNX in float64, with every fitted number unchanged.

skl2onnx would round the leaves of trees and the weights of an SVR to float32, and so give another function.
"""
