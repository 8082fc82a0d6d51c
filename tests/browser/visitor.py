"""The things that a person does in the app."""

from urllib.parse import urlencode

from playwright.sync_api import expect

_CELL_CENTRE = """(plot, [panel, start]) => {
    const trace = plot.data.filter((trace) => trace.hovertext)[panel];
    const row = trace?.hovertext.findIndex((texts) => texts.some((text) => text.startsWith(start))) ?? -1;
    if (row < 0) return null;
    const column = trace.hovertext[row].findIndex((text) => text.startsWith(start));
    const [x, y] = [trace.xaxis, trace.yaxis].map((name) => plot._fullLayout[`${name[0]}axis${name.slice(1)}`]);
    const box = plot.getBoundingClientRect();
    return [box.x + x._offset + x.l2p(column), box.y + y._offset + y.l2p(row)];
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

    def point_at(self, index, panel=0, plot=0):
        """Moves the mouse to an element's cell, and gives the text that appears."""
        heatmap = self.page.locator(".js-plotly-plot").nth(plot)
        heatmap.scroll_into_view_if_needed()
        self.page.wait_for_function(
            f"([plot, cell]) => ({_CELL_CENTRE})(plot, cell)", arg=[heatmap.element_handle(), [panel, str(index)]]
        )
        x, y = heatmap.evaluate(_CELL_CENTRE, [panel, str(index)])
        self.page.mouse.move(x - 1, y)
        self.page.mouse.move(x, y)
        label = heatmap.locator(".hovertext")
        expect(label).to_contain_text(str(index))
        return label.text_content()

    def click_cell(self, index, panel=0, plot=0):
        self.point_at(index, panel, plot)
        self.click_here()
        self.settle()

    def click_here(self):
        self.page.mouse.down()
        self.page.mouse.up()
