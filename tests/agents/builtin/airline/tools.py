"""An airline's tools: a desk that is nothing like the sample."""

import datetime
from typing import Literal

BOOKINGS = {"BK-101": "Lisbon", "BK-102": "Oslo"}


def find_traveller(email: str):
    """Find a traveller by their e-mail address."""
    return {"customer_id": "T1"} if email == "t1@example.com" else None


def list_bookings(customer_id: str):
    """List the traveller's bookings."""
    return [{"id": reference, "to": city} for reference, city in BOOKINGS.items()]


def get_booking(customer_id: str, booking_id: str):
    """The seat and meal of one booking."""
    return {"to": BOOKINGS[booking_id], "seat": "12A"}


def get_miles(customer_id: str):
    """The traveller's miles."""
    raise ConnectionError("the secret database is down")


def cancel_booking(customer_id: str, booking_id: str):
    """Cancel a booking."""
    return {"cancelled": booking_id}


def flight_status(flight_number: str):
    """Whether a flight is on time or delayed, and its gate."""
    return f"{flight_number} is on time."


def search_flights(origin: str, destination: str, date: datetime.date, passengers: int = 1):
    """Find flights between two cities."""
    return [{"route": f"{origin} to {destination}", "on": date, "seats": passengers}]


def lounge_hours(terminal: Literal["north", "south"]):
    """When a lounge is open."""
    return {terminal: "06:00 to 22:00"}
