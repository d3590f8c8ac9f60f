"""Question a shop's database and get a file back: python examples/analyst.py FOLDER [MODEL]

Without a model it needs no key: it sends the SQL itself, through the same tools.
"""

import asyncio
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import turnlog

PRICES = {"tea": 4, "coffee": 6, "cocoa": 5, "honey": 9}
BEST = "SELECT product, sum(quantity) AS sold FROM sales {} GROUP BY product ORDER BY sold DESC"


def make_shop(path: Path) -> None:
    dice = random.Random(1)
    sales = [
        (f"2025-{month:02}-{day:02}", product, dice.randint(0, 60 // price), price)
        for month in (1, 2, 3)
        for day in range(1, 29)
        for product, price in PRICES.items()
    ]
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE sales (day TEXT, product TEXT, quantity INTEGER, price INTEGER)")
        db.executemany("INSERT INTO sales VALUES (?, ?, ?, ?)", sales)


async def main(folder: Path, model: str | None) -> None:
    make_shop(folder / "shop.db")
    async with turnlog.open(folder / "home") as home:
        await home.create_agent("analyst", model=model)
        agent = home.agent("analyst")
        shop = await agent.add_source("shop", path=str(folder / "shop.db"))
        conversation = (await agent.new_conversation(title="Best sellers")).conversation

        async def ask(question: str, without_model: str) -> turnlog.Exit:
            message = question if model else without_model
            ended = await agent.run(message, conversation_id=conversation.id, source_id=shop.id)
            if ended.kind != "completed":
                raise RuntimeError(ended.reason)
            print(f"> {message}\n{ended.final_text}\n")
            return ended

        await ask("Which products sold best?", "/query " + BEST.format(""))
        march = await ask("And in March?", "/query " + BEST.format("WHERE day LIKE '2025-03-%'"))
        await ask("Write March's figures to march.txt.", f"/write march.txt {march.final_text}")
        for result_id in (await ask("Deliver march.txt.", "/deliver march.txt")).result_ids[:1]:
            await home.save_result(result_id, folder / "march.txt")
            print(f"Saved {folder / 'march.txt'}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that does not exist yet: python examples/analyst.py FOLDER [MODEL]")
    Path(sys.argv[1]).mkdir(parents=True)
    asyncio.run(main(Path(sys.argv[1]).resolve(), sys.argv[2] if len(sys.argv) > 2 else None))
