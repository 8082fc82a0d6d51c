"""The things that a person does in the app."""

from urllib.parse import urlencode

from playwright.sync_api import expect

# Null until the heatmap is drawn with that element.
_CELL_CENTRE = """([selector, number, index]) => {
    const heatmap = document.querySelectorAll(selector)[number]?.heatmap;
    const offset = heatmap?.grid.shape.reduce((sum, size, axis) => sum * size + index[axis], 0);
    const cell = heatmap?.grid.elements.indexOf(offset);
    const tile = heatmap?.tiles.findLast(({ first }) => first <= cell);
    if (!tile) return null;
    tile.canvas.scrollIntoView({ block: "nearest" });
    const [[x, y], { w, h }, box] = [tile.place(cell), heatmap.fitted, tile.canvas.getBoundingClientRect()];
    return [box.x + x + w / 2, box.y + y + h / 2];
}"""


class Visitor:
    def __init__(self, page, address):
        self.page, self.address, self.requests = page, address, []
        self.verdict, self.body = page.locator(".banner"), page.locator("body")
        self.received = 0
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda socket: socket.on("framereceived", self._count))

    def _count(self, frame):
        self.received += len(frame)

    def visit(self, **parameters):
        self.page.goto(f"{self.address}?{urlencode(parameters)}")
        expect(self.page.locator(".brand")).to_be_visible()
        self.settle()

    def settle(self):
        self.page.wait_for_timeout(300)
        self.page.wait_for_selector('[data-test-script-state="notRunning"]')
        self.page.wait_for_timeout(200)

    def press(self, name):
        self.page.locator("button:visible").filter(has=self.page.get_by_text(name, exact=True)).first.click()
        self.settle()

    def open_menu(self, way):
        self.press("Open")
        self.page.get_by_role("tab", name=way).click()

    def upload(self, *paths):
        self.open_menu("Upload")
        self.page.locator("input[type=file]:not([webkitdirectory])").first.set_input_files(paths)
        expect(self.page.get_by_role("tab", name="Upload")).to_be_hidden()
        self.settle()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).first.click()
        self.page.get_by_role("option", name=option).first.click()
        self.settle()

    def node(self, name):
        return self.page.locator(".graph g").filter(has=self.page.get_by_text(name, exact=True)).first

    def cell_centre(self, index, panel=0, operand=None):
        """In one of the result's panels, or in an operand."""
        heatmap = [".heatmap.result", panel] if operand is None else [".heatmap.operand", operand]
        return self.page.wait_for_function(_CELL_CENTRE, arg=[*heatmap, index]).json_value()

    def point_at(self, index, panel=0, operand=None):
        """Moves the mouse to an element's cell, and gives the text that appears."""
        self.page.mouse.move(*self.cell_centre(index, panel, operand))
        label = self.page.locator(".stage .tip:visible")
        expect(label).to_contain_text(str(index))
        return label.text_content()

    def click_cell(self, index, panel=0, operand=None):
        self.point_at(index, panel, operand)
        self.click_here()
        self.settle()

    def click_here(self):
        self.page.mouse.down()
        self.page.mouse.up()
