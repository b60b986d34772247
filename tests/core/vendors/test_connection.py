import pytest

from support import answers, says


@pytest.mark.parametrize("reply", [says("Hel", "lo"), answers({"error": {"message": "No."}}, 400), answers({}, 302)])
async def test_a_prompt_that_does_not_wait_for_the_sdk_is_sent_and_read_alike(server, chat, reply):
    server.script = [reply, reply]
    endings = []
    for waits in (True, False):
        session = chat()
        session.waits_for_sdk = waits
        await session.send("你好")
        assert (await session.client.connect(session.vendor, "chat")).has_sdk is waits
        ended = session.conversation.exchanges[0].ended
        endings.append((ended.status, ended.error, session.conversation.messages))
    with_sdk, without = server.received
    assert (with_sdk.content, dict(with_sdk.headers)) == (without.content, dict(without.headers))
    assert endings[0] == endings[1]
