from pydantic import StrictBool

from holdgate.core.settings import Duration, Settings


class ApprovalSettings(Settings):
    wait: Duration = 45.0  # how long a request blocks before it answers "pending"
    expire: Duration = 24 * 3600.0  # how long a hold lasts
    valid: Duration = 3600.0  # how long an unspent approval lasts
    scripted: StrictBool = False  # whether decisions can be made without a terminal
