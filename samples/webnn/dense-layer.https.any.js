// A dense layer, and a softmax of one number filled in, in the JavaScript form of the WebNN tests.
'use strict';

const OUTPUTS = 3;

const denseLayerTests = [
  {
    name: 'gemm with a bias, then relu',
    graph: {
      inputs: {
        features: {data: [1, 2, -1, 0.5], descriptor: {shape: [2, 2], dataType: 'float32'}},
        weights: {data: [1, 0, -1, 2, 4, 0.5], descriptor: {shape: [2, OUTPUTS], dataType: 'float32'}, constant: true},
        bias: {data: [0.5, -1, 0], descriptor: {shape: [OUTPUTS], dataType: 'float32'}, constant: true}
      },
      operators: [
        {name: 'gemm', arguments: [{a: 'features'}, {b: 'weights'}, {options: {c: 'bias', beta: 2}}], outputs: 'sums'},
        {name: 'relu', arguments: [{input: 'sums'}], outputs: 'result'}
      ],
      expectedOutputs: {
        result: {data: [6, 6, 0, 1, 0, 1.25], descriptor: {shape: [2, OUTPUTS], dataType: 'float32'}}
      }
    }
  },
  {
    name: 'softmax of equal values',
    graph: {
      inputs: {scores: {data: -7, descriptor: {shape: [2, 4], dataType: 'float16'}}},
      operators: [{name: 'softmax', arguments: [{input: 'scores'}, {axis: 1}], outputs: 'shares'}],
      expectedOutputs: {shares: {data: 1 / 4, descriptor: {shape: [2, 4], dataType: 'float16'}}}
    }
  }
];
