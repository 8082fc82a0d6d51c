// A 2 x 2 maximum and a bias, with the expected values in the form of IREE's tests.
func.func @pool_and_bias() {
  %image = util.unfoldable_constant dense<[[
    [[1.0], [5.0], [2.0], [0.5]],
    [[3.0], [4.0], [8.0], [7.0]],
    [[-1.0], [-6.0], [0.0], [2.5]],
    [[-2.0], [-3.0], [9.0], [1.5]]
  ]]> : tensor<1x4x4x1xf32>
  %bias = "tosa.const"() <{values = dense<0.25> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %pooled = tosa.max_pool2d %image kernel([2, 2]) stride([2, 2]) pad([0, 0, 0, 0])
      : (tensor<1x4x4x1xf32>) -> tensor<1x2x2x1xf32>
  %sum = tosa.add %pooled, %bias : (tensor<1x2x2x1xf32>, tensor<1x1x1x1xf32>) -> tensor<1x2x2x1xf32>
  check.expect_almost_eq_const(%sum, dense<[[[[5.25], [8.25]], [[-0.75], [9.25]]]]> : tensor<1x2x2x1xf32>)
      : tensor<1x2x2x1xf32>
  return
}

// -----

// Broken, and in the older syntax of most bug reports: the padding gives 7 rows, not 6. The batch size is left open.
func.func @wrong_padding(%image: tensor<?x4x4x1xi8>) -> tensor<?x6x6x1xi8> {
  %padding = tosa.const_shape {values = dense<[0, 0, 1, 2, 1, 1, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %fill = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %padded = tosa.pad %image, %padding, %fill : (tensor<?x4x4x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<?x6x6x1xi8>
  return %padded : tensor<?x6x6x1xi8>
}
