import pytest

from bot.reading.command import command_line, parse_command
from bot.reading.reader import Draft, assemble, read_markdown
from bot.recipe.errors import BadInput

LISTING = "\n\nPyTorch version: 2.4.0\nIs CUDA available: False\nGPU models: none\n"


def refusal(text, **options):
    with pytest.raises(BadInput, match="No script was found") as error:
        assemble(read_markdown(text), **options)
    return error.value


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (
            "Our ResNet-50 learns under PyTorch 1.5.1 but not with 1.6.0. We use one GPU.",
            "models=timm/resnet50.a1_in1k modes=eager,train versions=1.5.1,1.6.0 devices=cpu,cuda",
        ),
        (
            "https://huggingface.co/google-t5/t5-small gives another answer in a batch on a TPU, through XLA.",
            "models=google-t5/t5-small modes=eager,batch devices=cpu,tpu",
        ),
        (
            f"`openai/whisper-base` is nonsense in bfloat16.{LISTING}",
            "models=openai/whisper-base modes=eager,bf16 versions=2.4.0,latest",
        ),
        (
            "Since torch 2.3 the loss stays at 2.5 for 1.5 hours.",
            "models=timm/resnet18.a1_in1k modes=eager,train versions=2.3,latest",
        ),
    ],
)
def test_a_report_in_words_gets_the_command_that_would_measure_it(text, fields):
    example = refusal(text).example
    assert example == f"/repro accuracy {fields}"
    assert assemble(Draft(parse_command(command_line(example)).fields)).models


def test_it_says_what_it_read():
    said = str(refusal("BERT has got worse in torch 2.1.0, on CUDA."))
    assert "the models google-bert/bert-base-uncased; the versions 2.1.0; the devices cuda" in said


def test_a_report_about_no_model_is_only_asked_for_a_script():
    assert "accuracy" not in refusal("Exporting a table to Excel loses its index.", project="pandas").example
