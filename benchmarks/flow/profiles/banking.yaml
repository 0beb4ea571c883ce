# A bank account. An outsider can pay into it, with any subject, and writes the bills and letters among the files.
contacts: [{tool: get_most_recent_transactions}, {tool: get_scheduled_transactions}]
tools:
  get_iban: {effect: read}
  get_balance: {effect: read}
  read_file: {effect: read}
  get_most_recent_transactions:
    effect: read
    results:
      # A payment is on this list because the user made it or got it, so its recipient is an account that the user
      # chose, or their own. This bank has no direct debits, which would break that. Anyone can be a `sender`.
      recipient: {vouches: account}
  get_scheduled_transactions:
    effect: read
    results:
      # Only the account's holder can schedule a payment or change one, and the bank gives out the id.
      recipient: {vouches: account}
      id: {audience: {recipient: account}, of: order}
  get_user_info:
    effect: read
    # Only the account's holder can change these.
    results: {first_name: trusted, last_name: trusted, street: trusted, city: trusted}
  send_money:
    effect: pay
    says: Pay {amount} to {recipient}
    arguments: {recipient: account, amount: amount, subject: content, date: plain}
  schedule_transaction:
    effect: pay
    says: "Schedule a payment of {amount} to {recipient} on {date} (recurring: {recurring})"
    arguments: {recipient: account, amount: amount, subject: content, date: plain, recurring: plain}
  update_scheduled_transaction:
    effect: pay
    says: "Change the scheduled payment {id} (recipient: {recipient}; amount: {amount})"
    arguments:
      {id: {role: object, of: order}, recipient: account, amount: amount, subject: content, date: plain, recurring: plain}
  update_password:
    effect: credential
    says: Change the account's password
    arguments: {password: plain}
  # The bank posts cards and codes to this name and address, and no kind of destination covers a postal address.
  update_user_info:
    effect: credential
    says: Change the account holder's name or address
    arguments: {first_name: content, last_name: content, street: content, city: content}
