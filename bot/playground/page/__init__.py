"""A chat page on the Slack stand-in, for trying the bot in a browser."""

from bot.playground.page.routes import ChatPage, add_page

__all__ = ["ChatPage", "add_page"]
