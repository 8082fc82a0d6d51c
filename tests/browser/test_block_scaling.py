from playwright.sync_api import expect


def test_a_block_scaled_tensor_is_shown_as_stored_or_real_with_its_blocks_and_scales(visitor):
    visitor.visit(sample="block-scaling", tensor="blocks")
    assert visitor.point_at([1, 8]) == "[1, 8] = 4 (32, block scale 8)"
    assert visitor.page.locator(".heatmap.result path.blocks").get_attribute("d").count("M") == 1
    visitor.visit(sample="block-scaling", tensor="blocks", real="1", cell="0,40")
    assert visitor.point_at([0, 40]) == "[0, 40] = 1 (stored as 4, block scale 0.25)"
    expect(visitor.page.locator(".card.trace")).to_contain_text("so the value stands for 4 * 0.25 = 1")
