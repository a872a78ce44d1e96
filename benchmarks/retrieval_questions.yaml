# Model-written and model-labelled. An answer is a heading in examples/runbooks, or the key of a memory.
# The ranking was tuned on one half only. Keep it so.
memories:
  m-staging: The staging database is wiped every Sunday night, so don't keep test data there.
  m-owner: Priya owns the payments service and wants to be told before any provider change.
  m-units: Dana prefers reports in euros, as a table, with no charts.
  m-acme: Acme Ltd is our largest wholesale customer and pays by invoice on 60-day terms.
  m-standup: The platform team's stand-up is at 09:30 Berlin time.
  m-flaky: The test test_cart_merge is flaky; one rerun is fine.
  m-region: Production runs in eu-central-1, with the disaster recovery copy in eu-west-1.
  m-leave: Tomas is on parental leave until April; send search questions to Mei.
  m-budget: The cloud budget is $18,000 a month.
  m-jira: File warehouse bugs in the Jira project WH.
  m-zh-contact: 上海仓库的联系人是李娜，只在工作日接电话。
  m-zh-report: 王伟希望周报在每周五下午用中文发送。
  m-zh-window: 中国站的维护窗口是每周三凌晨两点到四点。
  m-zh-carrier: 贵重商品一律用顺丰发货，并且要保价。
questions:
- {kind: words, question: what to do when CheckoutErrorRate fires, answer: High error rate, half: tuning}
- {kind: words, question: how do I restart checkout, answer: Restarting, half: held-out}
- {kind: words, question: checkout pod exit code 137, answer: OOMKilled pods, half: tuning}
- {kind: words, question: invalid_signature in payment webhook logs, answer: Webhook signature failures, half: held-out}
- {kind: words, question: order stuck in pending_payment, answer: Paid but still pending, half: tuning}
- {kind: words, question: 'FATAL: too many clients already', answer: Connection pool exhausted, half: held-out}
- {kind: words, question: replica lagging behind the primary, answer: Replication lag, half: tuning}
- {kind: words, question: how to replay dead letter messages, answer: Dead letters, half: held-out}
- {kind: words, question: 'which queues are safe to purge?', answer: Purging, half: tuning}
- {kind: words, question: TLS certificate is about to expire, answer: Certificate expiry, half: held-out}
- {kind: words, question: 'when is the change freeze?', answer: Change freeze, half: tuning}
- {kind: words, question: pod in ImagePullBackOff, answer: ImagePullBackOff, half: held-out}
- {kind: words, question: 'what counts as a SEV2?', answer: Severity levels, half: tuning}
- {kind: words, question: 'who approves a $600 refund?', answer: Approval limits, half: held-out}
- {kind: words, question: GDPR request deadline, answer: Erasure requests, half: tuning}
- {kind: words, question: how do we contest a chargeback, answer: Chargebacks, half: held-out}
- {kind: words, question: shipping labels won't print, answer: Labels fail to print, half: tuning}
- {kind: words, question: RabbitMQ is blocking publishers, answer: Memory alarm, half: held-out}
- {kind: words, question: adding an index in a migration, answer: Schema migrations, half: tuning}
- {kind: words, question: how long are audit logs kept, answer: Log retention, half: held-out}
- {kind: words, question: can I silence an alert for a week, answer: Silencing alerts, half: tuning}
- {kind: words, question: warranty on electronics, answer: Warranty, half: held-out}
- {kind: words, question: 'who owns the payments service?', answer: m-owner, half: tuning}
- {kind: words, question: what is our cloud budget, answer: m-budget, half: held-out}
- {kind: words, question: which Jira project for warehouse bugs, answer: m-jira, half: tuning}
- {kind: words, question: when is staging wiped, answer: m-staging, half: held-out}
- {kind: paraphrase, question: shoppers say their basket lost everything they had added, answer: Empty carts, half: tuning}
- {kind: paraphrase, question: the discount voucher isn't being accepted, answer: Coupon codes rejected, half: held-out}
- {kind: paraphrase, question: how do we get ready for a big traffic day, answer: Scaling for a sale, half: tuning}
- {kind: paraphrase, question: 'our credit card gateway is down, is there an alternative', answer: Provider outage, half: held-out}
- {kind: paraphrase, question: buyer was billed twice for one purchase, answer: Double charges, half: tuning}
- {kind: paraphrase, question: lots of one-dollar transactions that look fraudulent, answer: Card testing, half: held-out}
- {kind: paraphrase, question: postgres is running out of storage, answer: Disk nearly full, half: tuning}
- {kind: paraphrase, question: 'someone accidentally deleted a table, can we get the data back', answer: Restoring a backup, half: held-out}
- {kind: paraphrase, question: jobs are piling up faster than we can process them, answer: Growing backlog, half: tuning}
- {kind: paraphrase, question: the website still shows the old cost of an item, answer: Stale prices, half: held-out}
- {kind: paraphrase, question: product photos don't load, answer: Broken images, half: tuning}
- {kind: paraphrase, question: how do I revert a bad release, answer: Rolling back, half: held-out}
- {kind: paraphrase, question: 'the on-call person isn''t answering, who is next', answer: Escalation, half: tuning}
- {kind: paraphrase, question: I pushed an AWS secret to GitHub by mistake, answer: Leaked credentials, half: held-out}
- {kind: paraphrase, question: 'a colleague is leaving the company, what must we turn off', answer: Offboarding, half: tuning}
- {kind: paraphrase, question: the vase arrived smashed, answer: Damaged goods, half: held-out}
- {kind: paraphrase, question: when will the buyer get their money back, answer: How long a refund takes, half: tuning}
- {kind: paraphrase, question: package hasn't moved in over a week, answer: Lost parcels, half: held-out}
- {kind: paraphrase, question: we sold more units than we have, answer: Overselling, half: tuning}
- {kind: paraphrase, question: my computer was stolen on the train, answer: Lost laptop, half: held-out}
- {kind: paraphrase, question: how should we tell the public about an outage, answer: Status page, half: tuning}
- {kind: paraphrase, question: users never got their receipt in their inbox, answer: Emails not arriving, half: held-out}
- {kind: paraphrase, question: who is covering while Tomas is away, answer: m-leave, half: tuning}
- {kind: paraphrase, question: what currency does Dana like, answer: m-units, half: held-out}
- {kind: paraphrase, question: where is the live system hosted, answer: m-region, half: tuning}
- {kind: paraphrase, question: what time is the daily team meeting, answer: m-standup, half: held-out}
- {kind: chinese, question: 微信付了钱订单还是未支付怎么办, answer: 微信支付回调失败, half: tuning}
- {kind: chinese, question: 用户收不到验证码, answer: 短信验证码收不到, half: held-out}
- {kind: chinese, question: 发票抬头写错了怎么改, answer: 开具发票, half: tuning}
- {kind: chinese, question: 双十一之前要做哪些准备, answer: 双十一扩容, half: held-out}
- {kind: chinese, question: 小程序打开是空白的, answer: 小程序白屏, half: tuning}
- {kind: chinese, question: 退货的邮费谁出, answer: 七天无理由退货, half: held-out}
- {kind: chinese, question: 过年期间谁处理报警, answer: 春节值班, half: tuning}
- {kind: chinese, question: 抢购活动卖多了怎么处理, answer: 秒杀超卖, half: held-out}
- {kind: chinese, question: 支付宝账单金额对不上, answer: 支付宝对账差异, half: tuning}
- {kind: chinese, question: 台风天有些地方发不了货, answer: 快递停发地区, half: held-out}
- {kind: chinese, question: 上海仓库找谁, answer: m-zh-contact, half: tuning}
- {kind: chinese, question: 中国站什么时候可以停机维护, answer: m-zh-window, half: held-out}
- {kind: chinese, question: 值钱的东西用哪家快递, answer: m-zh-carrier, half: tuning}
- {kind: chinese, question: 周报什么时候发给王伟, answer: m-zh-report, half: held-out}
- {kind: across languages, question: 数据库磁盘快满了, answer: Disk nearly full, half: tuning}
- {kind: across languages, question: 怎么回滚上一次发布, answer: Rolling back, half: held-out}
- {kind: across languages, question: checkout 怎么重启, answer: Restarting, half: tuning}
- {kind: across languages, question: 客户被重复扣款了, answer: Double charges, half: held-out}
- {kind: across languages, question: SMS verification codes are not delivered, answer: 短信验证码收不到, half: tuning}
- {kind: across languages, question: who is the contact at the Shanghai warehouse, answer: m-zh-contact, half: held-out}
