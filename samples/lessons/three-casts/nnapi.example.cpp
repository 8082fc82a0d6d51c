// A cast from float to integer, which drops the fraction.

const TestModel& get_test_model_cast() {
    static TestModel model = {
        .main = {
            .operands = {{ // input
                .type = TestOperandType::TENSOR_FLOAT32, .dimensions = {2, 6},
                .lifetime = TestOperandLifeTime::SUBGRAPH_INPUT,
                .data = TestBuffer::createFromVector<float>({0.3f, 0.5f, 1.5f, 2.5f, 2.7f, 3.5f, -0.3f, -0.5f, -1.5f, -2.5f, -2.7f, -3.5f})
            }, { // output
                .type = TestOperandType::TENSOR_INT32, .dimensions = {2, 6},
                .lifetime = TestOperandLifeTime::SUBGRAPH_OUTPUT,
                .data = TestBuffer::createFromVector<int32_t>({0, 0, 1, 2, 2, 3, 0, 0, -1, -2, -2, -3})
            }},
            .operations = {{
                .type = TestOperationType::CAST, .inputs = {0}, .outputs = {1}
            }},
            .inputIndexes = {0},
            .outputIndexes = {1}
        },
        .expectFailure = false
    };
    return model;
}
