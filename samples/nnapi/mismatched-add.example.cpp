// Two shapes that do not broadcast, which a driver must refuse.

const TestModel& get_test_model_mismatched() {
    static TestModel model = {
        .main = {
            .operands = {{ // a
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {2, 3},
                .lifetime = TestOperandLifeTime::SUBGRAPH_INPUT,
                .data = TestBuffer::createFromVector<float>({0.0f, 1.0f, 2.0f, 3.0f, 4.0f, 5.0f})
            }, { // b
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {2},
                .lifetime = TestOperandLifeTime::SUBGRAPH_INPUT,
                .data = TestBuffer::createFromVector<float>({1.0f, 2.0f})
            }, { // activation
                .type = TestOperandType::INT32, .dimensions = {},
                .lifetime = TestOperandLifeTime::CONSTANT_COPY,
                .data = TestBuffer::createFromVector<int32_t>({0})
            }, { // sum
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {2, 3},
                .lifetime = TestOperandLifeTime::SUBGRAPH_OUTPUT,
                .data = TestBuffer::createFromVector<float>({0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f})
            }},
            .operations = {{
                .type = TestOperationType::ADD, .inputs = {0, 1, 2}, .outputs = {3}
            }},
            .inputIndexes = {0, 1},
            .outputIndexes = {3}
        },
        .expectFailure = true
    };
    return model;
}
