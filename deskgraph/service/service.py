"""The one object behind the terminal, the HTTP routes and every channel."""

from deskgraph.service.front.for_customers import ForCustomers
from deskgraph.service.front.for_operators import ForOperators
from deskgraph.service.front.for_records import ForRecords


class Service(ForCustomers, ForOperators, ForRecords):
    """A desk at work on a database. Use it as `async with Service("my-desk") as service:`.

    `model` is any LangChain chat model. What is not given is read from the environment, as the `deskgraph` command
    does. With `background` off, as for a short command, it neither takes up other processes' unfinished turns nor does
    any upkeep.
    """
