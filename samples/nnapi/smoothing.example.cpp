// A small convolution in two types, and a padding followed by an addition.

const TestModel& get_test_model_float() {
    static TestModel model = {
        .main = {
            .operands = {{ // image
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {1, 4, 4, 1},
                .lifetime = TestOperandLifeTime::SUBGRAPH_INPUT,
                .data = TestBuffer::createFromVector<float>({0.0f, 1.0f, 2.0f, 3.0f, 1.0f, 3.0f, 5.0f, 3.0f, 2.0f, 5.0f, 9.0f, 2.0f, -4.0f, -2.0f, 1.0f, 0.0f})
            }, { // filter
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {1, 2, 2, 1},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<float>({0.5f, 0.25f, 0.25f, -0.5f})
            }, { // bias
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {1},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<float>({0.5f})
            }, { // padding
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({1})
            }, { // stride_w
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({1})
            }, { // stride_h
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({1})
            }, { // activation
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({3})
            }, { // smoothed
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {1, 4, 4, 1},
                .lifetime = TestOperandLifeTime::SUBGRAPH_OUTPUT,
                .data = TestBuffer::createFromVector<float>({0.0f, 0.0f, 2.0f, 2.75f, 0.0f, 0.0f, 5.0f, 2.5f, 2.75f, 4.25f, 5.75f, 1.5f, 0.0f, 0.0f, 1.0f, 0.5f})
            }},
            .operations = {{
                .type = TestOperationType::CONV_2D, .inputs = {0, 1, 2, 3, 4, 5, 6}, .outputs = {7}
            }},
            .inputIndexes = {0},
            .outputIndexes = {7}
        },
        .expectFailure = false
    };
    return model;
}

const TestModel& get_test_model_quant8() {
    static TestModel model = {
        .main = {
            .operands = {{ // image
                .type = TestOperandType::TENSOR_QUANT8_ASYMM, .dimensions = {1, 4, 4, 1}, .scale = 0.5f, .zeroPoint = 100,
                .lifetime = TestOperandLifeTime::SUBGRAPH_INPUT,
                .data = TestBuffer::createFromVector<uint8_t>({100, 102, 104, 106, 102, 106, 110, 106, 104, 110, 118, 104, 92, 96, 102, 100})
            }, { // filter
                .type = TestOperandType::TENSOR_QUANT8_ASYMM, .dimensions = {1, 2, 2, 1}, .scale = 0.125f, .zeroPoint = 128,
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<uint8_t>({132, 130, 130, 124})
            }, { // bias
                .type = TestOperandType::TENSOR_INT32, .dimensions = {1}, .scale = 0.0625f, .zeroPoint = 0,
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({8})
            }, { // padding
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({1})
            }, { // stride_w
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({1})
            }, { // stride_h
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({1})
            }, { // activation
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({3})
            }, { // smoothed
                .type = TestOperandType::TENSOR_QUANT8_ASYMM, .dimensions = {1, 4, 4, 1}, .scale = 0.125f, .zeroPoint = 10,
                .lifetime = TestOperandLifeTime::SUBGRAPH_OUTPUT,
                .data = TestBuffer::createFromVector<uint8_t>({10, 10, 26, 32, 10, 10, 50, 30, 32, 44, 56, 22, 10, 10, 18, 14})
            }},
            .operations = {{
                .type = TestOperationType::CONV_2D, .inputs = {0, 1, 2, 3, 4, 5, 6}, .outputs = {7}
            }},
            .inputIndexes = {0},
            .outputIndexes = {7}
        },
        .expectFailure = false
    };
    return model;
}

const TestModel& get_test_model_pad_then_add() {
    static TestModel model = {
        .main = {
            .operands = {{ // patch
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {2, 3},
                .lifetime = TestOperandLifeTime::SUBGRAPH_INPUT,
                .data = TestBuffer::createFromVector<float>({0.0f, 1.0f, 2.0f, 1.0f, 3.0f, 5.0f})
            }, { // paddings
                .type = TestOperandType::TENSOR_INT32, .dimensions = {2, 2},
                .lifetime = TestOperandLifeTime::SUBGRAPH_INPUT,
                .data = TestBuffer::createFromVector<int32_t>({1, 0, 1, 1})
            }, { // fill
                .type = TestOperandType::FLOAT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<float>({-1.5f})
            }, { // padded
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {3, 5},
                .lifetime = TestOperandLifeTime::TEMPORARY_VARIABLE,
                .data = TestBuffer::createFromVector<float>({})
            }, { // ramp
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {5},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<float>({0.0f, 1.0f, 2.0f, 3.0f, 4.0f})
            }, { // activation
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({0})
            }, { // sum
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {3, 5},
                .lifetime = TestOperandLifeTime::SUBGRAPH_OUTPUT,
                .data = TestBuffer::createFromVector<float>({-1.5f, -0.5f, 0.5f, 1.5f, 2.5f, -1.5f, 1.0f, 3.0f, 5.0f, 2.5f, -1.5f, 2.0f, 5.0f, 8.0f, 2.5f})
            }},
            .operations = {{
                .type = TestOperationType::PAD_V2, .inputs = {0, 1, 2}, .outputs = {3}
            }, {
                .type = TestOperationType::ADD, .inputs = {3, 4, 5}, .outputs = {6}
            }},
            .inputIndexes = {0, 1},
            .outputIndexes = {6}
        },
        .expectFailure = false
    };
    return model;
}
