"""What each kind of command may reach."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# A `sample` is one execution of `run` or `holdout`. A `tool` is a command that an agent chose.
Role = Literal["setup", "build", "check", "sample", "agent", "tool"]


@dataclass(frozen=True)
class Login:
    """What one agent's program needs of the user's machine."""

    # Patterns for the variables that it gets although they hold keys.
    variables: tuple[str, ...] = ()
    # Its login and settings, which it really writes. A refreshed token must reach the disk.
    write: tuple[Path, ...] = ()
    # Hidden paths that it sees, such as a cloud's credentials. What it writes there is thrown away.
    read: tuple[Path, ...] = ()
    # It must see that root's files are root's, which a user namespace conceals from other users.
    real_owners: bool = False


_MODEL_VENDORS = (
    *(
        "ANTHROPIC",
        "CLAUDE",
        "OPENAI",
        "AZURE_OPENAI",
        "AZURE_API",
        "CODEX",
        "GEMINI",
        "GOOGLE_API",
        "OPENROUTER",
    ),
    *(
        "GOOGLE_GENERATIVE_AI",
        "OPENCODE",
        "MISTRAL",
        "CODESTRAL",
        "DEEPSEEK",
        "GROQ",
        "XAI",
        "TOGETHER",
        "TOGETHERAI",
    ),
    *(
        "FIREWORKS",
        "CEREBRAS",
        "COHERE",
        "PERPLEXITY",
        "MOONSHOT",
        "KIMI",
        "DASHSCOPE",
        "QWEN",
        "ZAI",
        "ZHIPU",
    ),
    *(
        "MINIMAX",
        "DEEPINFRA",
        "SAMBANOVA",
        "OLLAMA",
        "LITELLM",
        "LLM",
        "AIDER",
        "CURSOR",
        "COPILOT",
        "AMP",
        "AI_GATEWAY",
    ),
)
# For a program of which nothing is known.
ANY_MODEL = Login(
    variables=(*(f"{vendor}_*" for vendor in _MODEL_VENDORS), "AI_GATEWAY_*", "AWS_BEARER_TOKEN_BEDROCK")
)
