import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.core.practice.questions import read_question
from toolglass.core.practice.sums import find_sums
from toolglass.tools.builtin.calculator import calculate
from toolglass.tools.builtin.weather import samples
from toolglass.tools.builtin.weather.report import HAN

CITIES = {
    "What's the weather like in New York?": "New York",
    "Do I need an umbrella in Oslo tomorrow?": "Oslo",
    "Warmer now: Beijing or Oslo?": "Beijing|Oslo",
    "weather in paris and tokyo": "paris|tokyo",
    "How hot is it in Rio de Janeiro right now?": "Rio de Janeiro",
    "Weather in Paris, Texas and Portland, OR": "Paris, Texas|Portland, OR",
    "weather for St. Louis, Nice, and Salt Lake City": "St. Louis|Nice|Salt Lake City",
    "I'm flying to Lisbon tomorrow. Should I pack a coat?": "Lisbon",
    "I'm going to Berlin for a conference, will it rain?": "Berlin",
    "Tell me about Xi'an's weather": "Xi'an",
    "Use get_weather for Cairo": "Cairo",
    "What's the weather? >> Oslo": "Oslo",
    "Weather in Rome >> What about Oslo?": "Oslo",
    "Weather in Rome >> And tomorrow?": "Rome",
    "Weather in Oslo and Rome >> Which is warmer?": "Oslo|Rome",
    "北京、上海和深圳今天天气怎么样": "北京|上海|深圳",
    "杭州明天要带伞吗": "杭州",
    "呼和浩特和乌鲁木齐的天气": "呼和浩特|乌鲁木齐",
    "阿布扎比和多伦多天气如何": "阿布扎比|多伦多",
    "那不勒斯天气": "那不勒斯",
    "帮我查一下天津的天气": "天津",
    "我明天去温州出差，需要带伞吗？": "温州",
    "北京比上海冷吗": "北京|上海",
    "北京，上海，广州的气温": "北京|上海|广州",
    "哪个更热，重庆还是武汉？": "重庆|武汉",
    "Oslo和北京天气怎么样": "Oslo|北京",
    "北京天气 >> 那上海呢": "上海",
}
SUMS = {
    "What is 1234 * 5678?": [7006652],
    "17 times 23": [391],
    "15% of 200": [30],
    "What's 2+2, 3*4 and 10/4?": [4, 12, 2.5],
    "two hundred and ten divided by twenty-one": [10],
    "square root of 144 plus 5": [17],
    "-3 squared": [9],
    "10 - 3 squared": [1],
    "What is 1,234 x 5?": [6170],
    "add 1, 2 and 3": [6],
    "the average of 2, 4, and 9": [5],
    "Convert -40 F to celsius": [-40],
    "一百二十三乘以四": [492],
    "计算 (3+4)*5": [35],
    "两万五加一千零五": [26005],
    "3万乘以1.5": [45000],
    "200的百分之十五": [30],
    "2的10次方是多少": [1024],
    "负五加三点一四": [-1.86],
    "（1+2）×3等于几？": [9],
}


@pytest.mark.parametrize("prompts", CITIES)
def test_cities_are_found_by_grammar(prompts):
    assert read_question(prompts.split(" >> ")).cities == CITIES[prompts].split("|")


@pytest.mark.parametrize("prompt", SUMS)
def test_sums_are_written_as_expressions(prompt):
    assert [calculate(expression)["result"] for expression in find_sums(prompt)] == SUMS[prompt]


@pytest.mark.parametrize("verb", ["Calculate ", "计算 "])
@pytest.mark.parametrize("text", ["9**9**9", "__import__('os').system('ls')", "[1] * 10**9", "x + 1 + 2", "(1+2"])
def test_what_the_calculator_must_refuse_reaches_it_unchanged(verb, text):
    assert read_question([verb + text]).sums == [text]


@pytest.mark.parametrize(
    "prompts",
    [
        "That's a cool idea",
        "I have a cold",
        "Write a poem about rain",
        "Weather in Oslo >> Now tell me a joke",
        "Order 12345-678 arrived on 2024-01-05, what now?",
        "给我讲个冷笑话",
        "今天心情不错",
    ],
)
def test_other_talk_is_neither_weather_nor_a_sum(prompts):
    question = read_question(prompts.split(" >> "))
    assert (question.weather, question.sums) == (False, [])


@given(st.from_regex(r"[A-Z][aeiou]zq[a-z]{0,6}( [A-Z]zq[a-z]{1,5})?", fullmatch=True))
def test_a_city_need_not_exist(city):
    assert read_question([f"Is it cold in {city} today?"]).cities == [city]


@given(
    st.integers(-(10**12), 10**12), st.integers(0, 10**12), st.sampled_from(["What is {} minus {}?", "{}减{}等于多少"])
)
def test_any_numbers_survive_the_reading(a, b, form):
    assert [calculate(expression)["result"] for expression in find_sums(form.format(a, b))] == [a - b]


@pytest.mark.parametrize(
    "prompts",
    [
        "It is cold in Beijing",
        "How much is a coat in Paris?",
        "What's the weather in Japan?",
        "Is Paris Hilton hot?",
        "Weather in Paris in Celsius and London in Fahrenheit",
        "Weather in Paris >> what about Messi?",
        "Calculate the area of a circle",
        "What is 2+2 in binary?",
        "What is 5 + 5!",
        "1+1=3?",
        "3 + 4 >> Tell me a joke >> times 2",
        "北京下雨了",
        "北京朝阳天气",
        "火星天气怎么样",
        "上海明天比今天冷吗",
        "北京平均气温多少",
    ],
)
def test_a_word_left_over_or_two_readings_stop_it(prompts):
    assert not read_question(prompts.split(" >> ")).understood


@pytest.mark.parametrize(
    ("prompt", "value"),
    [("1/2 divided by 1/4", 2), ("3和5的和乘以2", 16), ("三点五万乘2", 70000), ("100 divided by half of 10", 20)],
)
def test_a_phrase_stays_one_operand(prompt, value):
    assert [calculate(expression)["result"] for expression in find_sums(prompt)] == [value]


def test_every_city_with_a_sample_is_known_by_every_spelling():
    for city in samples.cities():
        for name in city.name.spellings:
            prompts = [f"{name}明天冷不冷"] if HAN.search(name) else [f"How hot is {name.lower()} today?"]
            assert [samples.find_city(found) for found in read_question(prompts).cities] == [city], name
