"""What a watched program has printed."""

from collections.abc import Sequence

from ...base.catalogue import tr
from ..draw.lines import Block, Target, say
from .view import View


class OutputView(View):
    def count(self) -> int:
        return len(self.scene.output) or 1

    def group(self, index: int) -> Sequence[Block]:
        output, secrets = self.scene.output, self.scene.conversation.secrets
        if len(output) < 2 and not any(output):
            return [Block(lambda width: say(tr("watch.no-output"), "muted", width))]
        line = secrets.hide(output[index])
        target = Target(("output", index), line)
        return self.cached(index, line, lambda: [Block(lambda width: say(line, "", width, target=target))])
